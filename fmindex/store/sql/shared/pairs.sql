{# Whether two indexes can be paired. #}

{# Why the SQL function of one index cannot pair its rows with those of the other, or NULL. #}
CREATE OR REPLACE FUNCTION fmindex.why_unlike(index_name text, other_name text) RETURNS text STRICT {{ reads }} AS $body$
DECLARE
    own fmindex.catalog := (SELECT e FROM fmindex.catalog e WHERE e.name = index_name);
    other fmindex.catalog := (SELECT e FROM fmindex.catalog e WHERE e.name = other_name);
    keys constant jsonpath := '$[1 to last].type_name';
    lengths int[] := ARRAY(SELECT fmindex.fitted_length(n) FROM unnest(ARRAY[index_name, other_name]) n);
BEGIN
    RETURN CASE
        WHEN other.name IS NULL OR fmindex.source(other_name) IS NULL
            THEN format('There is no index "%s" with a table: choose one from fmindex.status.', other_name)
        WHEN other.metric <> own.metric
            THEN format('"%s" has the metric %s, but "%s" has %s: pair indexes with the same.', index_name, own.metric, other_name, other.metric)
        WHEN lengths[1] <> lengths[2]
            THEN format('The values of "%s" have the length %s, but those of "%s" have %s: pair indexes of like values.',
                        index_name, lengths[1], other_name, lengths[2])
        WHEN jsonb_path_query_array(other.column_types, keys) <> jsonb_path_query_array(own.column_types, keys)
            THEN format('The keys of "%s" and "%s" have other types: join the table of "%2$s" laterally to fmindex.%I.',
                        index_name, other_name, index_name || '_within')
    END;
END $body$;

{# NULL if the rows may have changed much since, or the mapping has no length. #}
CREATE OR REPLACE FUNCTION fmindex.fitted_length(index_name text) RETURNS int {{ reads }} AS $body$
DECLARE
    length int;
BEGIN
    IF EXISTS (SELECT FROM fmindex.fit f WHERE f.name = index_name) THEN
        EXECUTE format(
            'SELECT o.shape[1] FROM fmindex.%I o, fmindex.%I() s WHERE o.name = $1 AND s.scan_reason IS NULL AND 2 * s.pending < s.usable',
            index_name || '$parameter', index_name || '$state'
        ) INTO length USING 'origin';
    END IF;
    RETURN length;
END $body$;
