-- Spreads Likeness's tables over a Citus cluster, each collection on one worker. Run it once on the
-- coordinator, after the service has made its tables there. docs/operating.md has the limits.
BEGIN;
SET LOCAL citus.multi_shard_modify_mode = 'sequential';
SET LOCAL citus.enable_local_reference_table_foreign_keys = off;
SELECT create_reference_table('collections');
SELECT create_reference_table('keys');
SELECT create_distributed_table(name, 'collection') FROM unnest(ARRAY[
    'subjects', 'faces', 'dropped_faces', 'changes', 'norms', 'statistics', 'regional_models'
]::regclass[]) name;
COMMIT;
