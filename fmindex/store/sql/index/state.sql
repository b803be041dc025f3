{# What a search must know before it starts: whether to scan, and the keys that have no image to filter by. #}
{% import "index/parts.sql" as p with context %}
{% import "index/twins.sql" as twin with context %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("state") }}(
    exact boolean DEFAULT true, OUT renamed boolean, OUT problem text, OUT reason text, OUT fit uuid, OUT usable bigint, OUT budget bigint,
    OUT scan_time float8, OUT version text, OUT pending bigint, {{ p.keys("OUT # @[]") }}
) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    same_types boolean;
    null_keys boolean;
    doubt record;
    row_cost float8;
    {{ p.keys("new_# #%TYPE;", " ") }}
BEGIN
    renamed := false;
    {# This also locks the table, so that it cannot be swapped between the checks and the search.
       coalesce sees through domains. #}
    BEGIN
        SELECT pg_typeof(coalesce(s.value, NULL)) = pg_typeof(w.value)
               AND {{ p.keys("pg_typeof(coalesce(s.#, NULL)) = pg_typeof(w.#)", " AND ") }} INTO same_types
        FROM (SELECT (NULL::{{ ix.qualified("pivot") }}).*) w LEFT JOIN (SELECT * FROM {{ p.source() }} s LIMIT 0) s ON true;
    EXCEPTION WHEN undefined_table OR undefined_column OR invalid_schema_name THEN
        renamed := true;
    END;
    IF renamed AND fmindex.source({{ ix.name }}) IS NULL THEN
        problem := format('The table or column of index "%s" is gone: make it again, or drop the index.', {{ ix.name }});
    ELSIF NOT same_types THEN
        problem := format('The columns of index "%s" have new types: run fmindex reindex.', {{ ix.name }});
    END IF;
    doubt := fmindex.doubt({{ ix.name }});
    reason := CASE WHEN renamed THEN 'the table or a column was renamed: run fmindex reindex'
                   {% if metric.geometry == "none" %}
                   WHEN exact THEN 'the geometry "none" gives no bound to filter by'
                   {% endif %}
                   ELSE doubt.reason END;
    {% if twin.m.has_changed is defined %}
    IF reason IS NULL AND {{ twin.m.has_changed() }} THEN reason := 'the distance function changed: run fmindex reindex'; END IF;
    {% endif %}
    IF reason IS NOT NULL THEN RETURN; END IF;

    fit := (doubt.fit).id;
    usable := (doubt.fit).rows - (doubt.fit).unusable;
    version := concat_ws(' ', fit::text || extract(epoch FROM pg_postmaster_start_time()), (doubt.fit).changed_rows, (doubt.fit).last_segment);
    {# In microseconds. `budget` is how many rows can be looked up and refined in the time of a scan. #}
    row_cost := coalesce(nullif(current_setting('fmindex.scan_cost', true), '')::float8, (doubt.fit).scan_cost, 1e9);
    scan_time := (doubt.fit).rows * row_cost;
    IF scan_time > 15000 AND row_cost < 1.5 AND current_setting('max_parallel_workers_per_gather') <> '0' THEN
        scan_time := scan_time / 1.5;
    END IF;
    budget := 64 + scan_time / (row_cost + 3);
    IF doubt.unwatched <> '{}' THEN
        BEGIN
            EXECUTE $sql$SELECT {{ p.keys("array_agg(s.#)") }} FROM (SELECT {{ p.source_columns() }} FROM {{ ix.table }} t WHERE $sql$
                    || fmindex.in_parts(doubt.unwatched) || ' LIMIT $1) s' INTO {{ p.keys("new_#") }} USING budget + 1;
        EXCEPTION WHEN insufficient_privilege THEN
            reason := 'the table has a new partition, whose bounds this role may not read: run fmindex reindex';
            RETURN;
        END;
    END IF;
    SELECT count(*), bool_or(num_nulls({{ p.keys("n.#") }}) > 0), {{ p.keys("array_agg(n.#)") }}
    INTO pending, null_keys, {{ p.keys() }}
    FROM (
        SELECT DISTINCT {{ p.keys("l.#") }} FROM (
            SELECT {{ p.keys("l.#") }} FROM {{ ix.qualified("pending") }} l UNION ALL SELECT {{ p.keys("unnest(new_#)") }}
        ) l
        {% if metric.geometry or not metric.in_sql %}
        UNION SELECT {{ p.keys("u.#") }} FROM {{ ix.qualified("unusable") }} u WHERE u.may_match
        {% endif %}
        LIMIT budget + 1
    ) n;
    reason := CASE WHEN null_keys THEN 'some rows have a NULL key: give them keys, and run fmindex reindex'
                   WHEN greatest(pending, cardinality(new_k1)) > budget THEN 'too many rows are pending: run fmindex reindex' END;
END $body$;
