-- Whether another subject has had this name in another case. CompreFace's calls, which ignore case,
-- then reach this one only by its exact name.
ALTER TABLE subjects ADD had_namesake boolean NOT NULL DEFAULT false;

UPDATE collections c SET contents = contents || jsonb_build_object(
    'subjects_with_faces', (SELECT count(DISTINCT subject) FROM faces WHERE collection = c.id)
);

-- The sums now hold each subject's three newest faces instead of the three oldest. Where those
-- differ, the collection's next write makes the sums again.
DELETE FROM statistics WHERE collection IN (
    SELECT collection FROM faces GROUP BY collection, subject HAVING count(*) > 3
);
