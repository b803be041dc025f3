{% macro read() %}
SELECT e.name, e.metric, e.geometry, e.method, e.table_schema, e.table_name, e.column_names, e.column_numbers,
       e.column_types::text, e.functions,
       EXISTS (
           SELECT FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid
           WHERE t.oid = e.trigger AND c.oid = e.relation AND t.tgname = ANY (fmindex.trigger_names(e.name))
             AND c.oid = (fmindex.locate(e.name)).relation
       ) AS attached
FROM fmindex.catalog e WHERE e.name = coalesce(:name, e.name) ORDER BY e.name
{% endmacro %}

{% macro write() %}
INSERT INTO fmindex.catalog
SELECT :name, :metric, :geometry, :method, :table_schema, :table_name, CAST(:column_names AS text[]),
       CAST(CAST(:column_types AS text) AS jsonb), t.tgrelid, CAST(:column_numbers AS smallint[]), t.oid, :functions
FROM pg_trigger t
WHERE t.tgrelid = CAST(CAST(:table AS text) AS regclass) AND t.tgname = (fmindex.trigger_names(:name))[1]
ON CONFLICT (name) DO UPDATE SET
{% for column in ["table_schema", "table_name", "column_names", "column_types", "relation", "column_numbers", "trigger", "functions"] %}
    {{ column }} = excluded.{{ column }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}
