{# What a search must know before it starts: whether to scan, and the keys that have no image to filter by. #}
{% import "index/parts.sql" as p with context %}
CREATE OR REPLACE FUNCTION {{ ix.own("state") }}(
    OUT renamed boolean, OUT problem text, OUT reason text, OUT fit uuid, OUT usable bigint, OUT budget bigint,
    OUT pending bigint, {{ p.keys("OUT # @[]") }}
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
                   ELSE fmindex.doubt({{ ix.name }}) END;
    IF reason IS NOT NULL THEN RETURN; END IF;

    SELECT f.id, f.rows - f.unusable, 64 + f.rows * {{ metric.scan_share }} INTO fit, usable, budget
    FROM fmindex.fit f WHERE f.name = {{ ix.name }};
    SELECT count(*), bool_or(num_nulls({{ p.keys("n.#") }}) > 0), {{ p.keys("array_agg(n.#)") }}
    INTO pending, null_keys, {{ p.keys() }}
    FROM (
        SELECT DISTINCT {{ p.keys("l.#") }} FROM {{ ix.own("pending") }} l
        {% if metric.geometry %}
        {# A user's function may fail between a row and a pivot, and yet not between that row and the query. #}
        UNION SELECT {{ p.keys("u.#") }} FROM {{ ix.own("unusable") }} u WHERE NOT u.is_null
        {% endif %}
        LIMIT budget + 1
    ) n;
    reason := CASE WHEN null_keys THEN 'some rows have a NULL key: give them keys, and run fmindex reindex'
                   WHEN pending > budget THEN 'too many rows are pending: run fmindex reindex' END;
END $body$;
