-- Runs once, when PostgreSQL first fills its volume. The daemon gets a role that owns one database and can do no more.
\getenv password POSTGRES_PASSWORD
CREATE ROLE memcurator LOGIN PASSWORD :'password';
CREATE DATABASE memcurator OWNER memcurator;

-- The daemon knows the password. Without one, the superuser can connect only from inside this container.
ALTER ROLE CURRENT_USER PASSWORD NULL;
