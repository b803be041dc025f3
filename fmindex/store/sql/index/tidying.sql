{# Giving back the room of dead rows. #}
{% from "index/segments.sql" import written_columns with context %}
{% import "index/plugins.sql" as plugins with context %}

{# Whether the last job failed, or died between its fit and the record of its run. Either leaves dead rows. #}
{% macro is_untidy() %}
SELECT EXISTS (
    SELECT FROM fmindex.fit f LEFT JOIN fmindex.run r USING (name)
    WHERE f.name = {{ ix.name }} AND (r.error IS NULL AND r.ended_at >= f.fitted_at) IS NOT TRUE
)
{% endmacro %}

{# The tables that are far longer than their rows need, and how many pages would do. A leaf may need a whole one. #}
{% macro loose_tables() %}
SELECT t.suffix, ceil(1.05 * c.reltuples / t.on_a_page)::bigint + 8 AS pages FROM (VALUES
    ('pending', 100),
    ('leaf', 1),
    ('image', (SELECT greatest(floor(8168 / (avg(pg_column_size(i.*)) + 12)), 1) FROM (TABLE {{ ix.qualified("image") }} LIMIT 500) i))
) t (suffix, on_a_page)
JOIN pg_class c ON c.relname = {{ ix.name }} || '$' || t.suffix AND c.relnamespace = 'fmindex'::regnamespace
WHERE c.relpages > 1.25 * c.reltuples / t.on_a_page + 64
{% endmacro %}

{# From the end, in ever larger steps. The file grows if there is no room, as while an old snapshot keeps the old rows. #}
{% macro move_forward(table, pages) %}
{% set columns = written_columns(table) %}
DO $body$
#variable_conflict use_variable
DECLARE
    own regclass := {{ ix.regclass(table) }};
    size bigint := pg_relation_size(own);
    start bigint;
BEGIN
    FOR step IN 3..40 LOOP
        start := greatest({{ pages }}, size / current_setting('block_size')::int - (int8 '1' << step));
        WITH moved AS (
            DELETE FROM {{ ix.qualified(table) }}
            WHERE ctid >= format('(%s,0)', start)::tid RETURNING {{ columns }}
        )
        INSERT INTO {{ ix.qualified(table) }} ({{ columns }}) SELECT * FROM moved;
        EXIT WHEN pg_relation_size(own) > size OR (NOT FOUND AND start = {{ pages }});
    END LOOP;
END $body$;
{% endmacro %}

{% macro vacuum(shorten) %}
VACUUM (SKIP_LOCKED, {{ "TRUNCATE" if shorten else "TRUNCATE false, ANALYZE" }}) {% for table in plugins.tables %}{{ ix.qualified(table) }}{{ ", " if not loop.last }}{% endfor %}
{% endmacro %}
