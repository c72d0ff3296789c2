"""What is stored of an agent's runs, and the schedules that submit them."""
