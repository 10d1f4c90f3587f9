-- How much of the face its photo kept, in hundredths. Null where that is not known.
ALTER TABLE faces ADD quality smallint;
