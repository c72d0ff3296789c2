"""What `setup` puts into other programs' folders: the skill, the hooks and the systemd unit."""
