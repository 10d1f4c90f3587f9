ALTER TABLE faces
    ADD portrait bytea,
    -- While the collection moves to another engine: what that one makes of the portrait, or why it
    -- cannot use the face.
    ADD next_features bytea,
    ADD next_quality smallint,
    ADD next_bits bit(1920),
    ADD next_refusal text;
ALTER TABLE faces ALTER portrait SET STORAGE EXTERNAL, ALTER next_features SET STORAGE EXTERNAL;

ALTER TABLE collections ADD engine_move jsonb;

-- The faces that a collection's last move left behind.
CREATE TABLE dropped_faces (
    collection bigint REFERENCES collections ON DELETE CASCADE,
    id uuid,
    subject bigint NOT NULL,
    refusal text NOT NULL,
    PRIMARY KEY (collection, id)
);

-- Keys follow a collection that is renamed.
ALTER TABLE keys DROP CONSTRAINT keys_collection_fkey,
    ADD FOREIGN KEY (collection) REFERENCES collections (name) ON DELETE CASCADE ON UPDATE CASCADE;
