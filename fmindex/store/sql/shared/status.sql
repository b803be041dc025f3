{# Users' views may depend on the status view, and so on this. It gives JSON, so that its signature never has to change. #}
CREATE OR REPLACE FUNCTION fmindex.health(index_name text) RETURNS jsonb {{ reads }} AS $body$
DECLARE
    entry fmindex.catalog := (SELECT e FROM fmindex.catalog e WHERE e.name = index_name);
    scan_reason text := (fmindex.inspect(index_name)).scan_reason;
    pending bigint;
    pending_since timestamptz;
BEGIN
    IF NOT fmindex.may_read(index_name) OR entry.format <> {{ format }} THEN RETURN jsonb_build_object('reason', scan_reason); END IF;
    IF scan_reason IS NULL THEN
        EXECUTE format('SELECT scan_reason FROM fmindex.%I()', index_name || '$state') INTO scan_reason;
    END IF;
    EXECUTE format(
        'SELECT count(*), min(p.since) FROM (SELECT min(logged_at) AS since FROM fmindex.%I GROUP BY %s) p',
        index_name || '$pending', (SELECT string_agg('k' || n, ', ') FROM generate_series(1, cardinality(entry.column_names) - 1) n)
    ) INTO pending, pending_since;
    RETURN jsonb_build_object(
        'reason', scan_reason, 'pending', pending, 'pending_since', pending_since,
        'bytes', (SELECT sum(pg_total_relation_size(t.relation)) FROM fmindex.tables_of(index_name) t)
    );
END $body$;

{# No filter rules out a pending row, nor any row while searches scan.
   An error may name rows, so only those who may read them see it, and those who keep the index. #}
CREATE OR REPLACE VIEW fmindex.status AS
SELECT e.name, e.table_schema, e.table_name, e.column_names[1] AS column_name, e.metric, f.method,
       f.rows, c.pending, statement_timestamp() - c.pending_since AS pending_age, f.unusable, f.changed_rows, f.segments, c.bytes,
       f.pruning * CASE WHEN c.reason IS NULL THEN f.rows / greatest(f.rows + c.pending, 1)::float8 ELSE 0 END AS pruning,
       f.fitted_pruning, f.fitted_at, f.fitted_because, r.ended_at AS last_run, r.error AS last_error,
       c.reason IS NOT NULL AS scanning, c.reason
FROM fmindex.catalog e
CROSS JOIN LATERAL jsonb_to_record(fmindex.health(e.name)) c (reason text, pending bigint, pending_since timestamptz, bytes bigint)
LEFT JOIN fmindex.fit f ON f.name = e.name AND c.pending IS NOT NULL
LEFT JOIN fmindex.run r ON r.name = e.name AND (c.pending IS NOT NULL OR fmindex.may_keep(e.name));
