{# `create` as SQL alone. What only the table can tell is left blank, and the server fills it in. #}
{% import "catalog.sql" as catalog %}
{% import "database.sql" as database %}
{% import "install.sql" as install %}
{% import "index/triggers.sql" as triggers with context %}
{% import "source.sql" as source %}
{% set described = source.described(declared) %}

{% macro quoted(name) %}'U&"' || {{ database.escaped(name) }} || '"'{% endmacro %}

{# The twin of names.py. #}
{% set blanks %}
SELECT 'table', {{ quoted("d.table_schema") }} || '.' || {{ quoted("d.table_name") }} FROM {{ described }} d
UNION ALL
SELECT CASE c.place WHEN 1 THEN 'value.' ELSE 'k' || (c.place - 1) || '.' END || f.field, f.filling
FROM {{ described }} d, unnest(d.column_names) WITH ORDINALITY c (name, place),
jsonb_to_record(d.column_types -> (c.place::int - 1))
    t (type_schema text, type_name text, is_array boolean, length int, equals_schema text, collation_schema text, collation_name text),
LATERAL (SELECT {{ quoted("t.type_schema") }} || '.' || {{ quoted("t.type_name") }}) full_name (type),
LATERAL (VALUES
    ('name', {{ database.escaped("c.name") }}),
    ('type', full_name.type),
    ('type_schema', {{ quoted("t.type_schema") }}),
    ('equals', 'OPERATOR(' || {{ quoted("t.equals_schema") }} || '.=)'),
    ('collate', coalesce(' COLLATE ' || {{ quoted("t.collation_schema") }} || '.' || {{ quoted("t.collation_name") }}, '')),
    ('python_type', CASE WHEN t.type_name IN ('vector', '_float4', '_float8') THEN 'float8[]'
                         WHEN t.type_name = 'float4' THEN 'float8' ELSE full_name.type END),
    ('vector_type', CASE t.type_name WHEN 'vector' THEN full_name.type ELSE 'float8[]' END),
    ('to_array', CASE t.type_name WHEN 'vector' THEN '::real[]' ELSE '' END),
    ('members_type', CASE WHEN t.is_array THEN 'text[]' ELSE 'varbit' END),
    ('is_array', t.is_array::text),
    ('is_pgvector', (t.type_name = 'vector')::text),
    ('is_single', (t.type_name IN ('vector', '_float4', 'float4'))::text),
    ('length', coalesce(t.length::text, 'NULL::int'))
) f (field, filling)
{% endset %}

{% set body %}
{% include "index/tables.sql" %}
{{ triggers.add() }}
{% include "index/functions.sql" %}
{{ catalog.write("(SELECT " ~ (entry | tojson | literal) ~ " || to_jsonb(d) FROM " ~ described ~ " d)") }};
{% endset %}
DO $create$
DECLARE
    described record;
BEGIN
SELECT * INTO described FROM {{ described }};
IF described.problem IS NOT NULL THEN RAISE '%', described.problem; END IF;
IF cardinality(described.column_names) <> {{ ix.keys | length + 1 }} THEN
    RAISE 'The primary key of "%" has several columns: name them with key=.', described.table_name;
END IF;
IF EXISTS (SELECT FROM fmindex.catalog WHERE name = {{ ix.name }}) THEN
    RAISE 'The index "%" exists: drop it, or pick another name.', {{ ix.name }};
END IF;
{% for extension in metric.extensions %}
{{ install.require_extension(extension) }}
{% endfor %}
{{ database.script(body, blanks) }};
END $create$
