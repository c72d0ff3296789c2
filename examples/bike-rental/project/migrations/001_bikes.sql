CREATE TABLE bikes (id serial PRIMARY KEY, kind text NOT NULL, hourly_cents integer NOT NULL);
CREATE TABLE bookings (id serial PRIMARY KEY, bike_id integer REFERENCES bikes, period tstzrange NOT NULL);
