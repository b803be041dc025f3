CREATE OR REPLACE FUNCTION fmindex.condition(
    index_name text, OUT pending bigint, OUT pending_since timestamptz, OUT bytes bigint, OUT reason text
) STABLE LANGUAGE plpgsql {{ fixed_path }} AS $body$
BEGIN
    reason := (fmindex.doubt(index_name)).reason;
    IF NOT fmindex.may_read(index_name) THEN RETURN; END IF;
    IF reason IS NULL THEN
        EXECUTE format('SELECT reason FROM fmindex.%I()', index_name || '_state') INTO reason;
    END IF;
    EXECUTE format(
        'SELECT count(*), min(p.since) FROM (SELECT min(logged_at) AS since FROM fmindex.%I GROUP BY %s) p',
        index_name || '_pending',
        (SELECT string_agg('k' || n, ', ')
         FROM fmindex.catalog e, generate_series(1, cardinality(e.column_names) - 1) n WHERE e.name = index_name)
    ) INTO pending, pending_since;
    SELECT sum(pg_total_relation_size(to_regclass(format('fmindex.%I', index_name || '_' || part)))) INTO bytes
    FROM unnest('{ {{ tables | join(", ") }} }'::text[]) part;
END $body$;

{# No filter rules out a pending row, nor any row while searches scan.
   An error may name rows, so only those who may read them see it, and those who keep the indexes. #}
CREATE OR REPLACE VIEW fmindex.status AS
SELECT e.name, e.table_schema, e.table_name, e.column_names[1] AS column_name, e.metric, f.method,
       f.rows, c.pending, statement_timestamp() - c.pending_since AS pending_age, f.unusable, f.changed_rows, f.segments, c.bytes,
       f.pruning * CASE WHEN c.reason IS NULL THEN f.rows / greatest(f.rows + c.pending, 1)::float8 ELSE 0 END AS pruning,
       f.fitted_pruning, f.fitted_at, f.fitted_because, r.ended_at AS last_run, r.error AS last_error,
       c.reason IS NOT NULL AS scanning, c.reason
FROM fmindex.catalog e
CROSS JOIN LATERAL fmindex.condition(e.name) c
LEFT JOIN fmindex.fit f ON f.name = e.name AND c.pending IS NOT NULL
LEFT JOIN fmindex.run r ON r.name = e.name AND (
    c.pending IS NOT NULL OR (SELECT pg_has_role(n.nspowner, 'USAGE') FROM pg_namespace n WHERE n.nspname = 'fmindex')
);
