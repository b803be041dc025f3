{# What a search must know before it starts: whether to scan, and the keys that have no image to filter by. #}
{% import "index/parts.sql" as p with context %}
{% import "index/twins.sql" as twin with context %}
CREATE OR REPLACE FUNCTION {{ ix.own("state") }}(
    exact boolean DEFAULT true, OUT renamed boolean, OUT problem text, OUT reason text, OUT fit uuid, OUT usable bigint, OUT budget bigint,
    OUT version text, OUT pending bigint, {{ p.keys("OUT # @[]") }}
) STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    same_types boolean;
    null_keys boolean;
BEGIN
    renamed := false;
    {# This also locks the table, so that it cannot be swapped between the checks and the search.
       coalesce sees through domains. #}
    BEGIN
        SELECT pg_typeof(coalesce(s.value, NULL)) = pg_typeof(w.value)
               AND {{ p.keys("pg_typeof(coalesce(s.#, NULL)) = pg_typeof(w.#)", " AND ") }} INTO same_types
        FROM (SELECT (NULL::{{ ix.own("pivot") }}).*) w LEFT JOIN (SELECT * FROM {{ p.source() }} s LIMIT 0) s ON true;
    EXCEPTION WHEN undefined_table OR undefined_column OR invalid_schema_name THEN
        renamed := true;
    END;
    IF renamed AND fmindex.source({{ ix.name }}) IS NULL THEN
        problem := format('The table or column of index "%s" is gone: make it again, or drop the index.', {{ ix.name }});
    ELSIF NOT same_types THEN
        problem := format('The columns of index "%s" have new types: run fmindex reindex.', {{ ix.name }});
    END IF;
    reason := CASE WHEN renamed THEN 'the table or a column was renamed: run fmindex reindex'
                   {% if metric.geometry == "none" %}
                   WHEN exact THEN 'the geometry "none" gives no bound to filter by'
                   {% endif %}
                   ELSE fmindex.doubt({{ ix.name }}) END;
    {% if twin.m.has_changed is defined %}
    IF reason IS NULL AND {{ twin.m.has_changed() }} THEN reason := 'the distance function changed: run fmindex reindex'; END IF;
    {% endif %}
    IF reason IS NOT NULL THEN RETURN; END IF;

    SELECT f.id, f.rows - f.unusable, 64 + f.rows * {{ twin.m.scan_share | default(1) }},
           concat_ws(' ', f.id::text || extract(epoch FROM pg_postmaster_start_time()), f.changed_rows, f.last_segment)
    INTO fit, usable, budget, version
    FROM fmindex.fit f WHERE f.name = {{ ix.name }};
    SELECT count(*), bool_or(num_nulls({{ p.keys("n.#") }}) > 0), {{ p.keys("array_agg(n.#)") }}
    INTO pending, null_keys, {{ p.keys() }}
    FROM (
        SELECT DISTINCT {{ p.keys("l.#") }} FROM {{ ix.own("pending") }} l
        {% if metric.geometry or not metric.in_sql %}
        UNION SELECT {{ p.keys("u.#") }} FROM {{ ix.own("unusable") }} u WHERE u.may_match
        {% endif %}
        LIMIT budget + 1
    ) n;
    reason := CASE WHEN null_keys THEN 'some rows have a NULL key: give them keys, and run fmindex reindex'
                   WHEN pending > budget THEN 'too many rows are pending: run fmindex reindex' END;
END $body$;
