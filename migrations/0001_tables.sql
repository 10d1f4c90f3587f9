-- Every key of a per-collection table starts with the collection, so that the tables can be sharded by it.
-- Every write holds its collection's row lock, which is why faces and subjects need no foreign keys:
-- checking them would double the time of an import.

CREATE TABLE collections (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    settings jsonb NOT NULL,
    -- The model that made every feature and b-string here.
    model text NOT NULL,
    -- Counts the writes. A restored database can repeat a count, but not its random token.
    counter bigint NOT NULL DEFAULT 0,
    token bigint NOT NULL DEFAULT 0,
    contents jsonb NOT NULL,
    norm jsonb NOT NULL,
    renorm jsonb,
    calibration jsonb
);

CREATE TABLE statistics (
    collection bigint PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    sums bytea NOT NULL
);
ALTER TABLE statistics ALTER sums SET STORAGE EXTERNAL;

CREATE TABLE norms (
    collection bigint REFERENCES collections ON DELETE CASCADE,
    fingerprint text,
    norm jsonb NOT NULL,
    PRIMARY KEY (collection, fingerprint)
);

CREATE TABLE subjects (
    collection bigint,
    id bigint,
    name text COLLATE "C" NOT NULL,
    metadata json,
    PRIMARY KEY (collection, id),
    UNIQUE (collection, name)
);

CREATE TABLE faces (
    collection bigint,
    id uuid,
    subject bigint NOT NULL,
    -- The b-string under the latest odd and even norm: a renorm fills one while the other serves.
    bits_odd bit(1920),
    bits_even bit(1920),
    box integer[],
    features bytea,
    crop bytea,
    PRIMARY KEY (collection, id)
);
ALTER TABLE faces ALTER features SET STORAGE EXTERNAL, ALTER crop SET STORAGE EXTERNAL;
CREATE INDEX faces_by_subject ON faces (collection, subject, id);

CREATE TABLE regional_models (
    collection bigint PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    model bytea NOT NULL
);

-- The subjects whose faces each recent write changed.
CREATE TABLE changes (
    collection bigint REFERENCES collections ON DELETE CASCADE,
    counter bigint,
    token bigint NOT NULL,
    subjects bigint[] NOT NULL,
    PRIMARY KEY (collection, counter)
);

CREATE TABLE keys (
    id uuid PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    role text NOT NULL,
    -- Null for a key to every collection.
    collection text COLLATE "C" REFERENCES collections (name) ON DELETE CASCADE,
    label text,
    created_at timestamptz NOT NULL DEFAULT now()
);
