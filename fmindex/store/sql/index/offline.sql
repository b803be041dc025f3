{# `create` as SQL alone, written with no connection. What only the table can tell is left to format() on the server. #}
{% import "catalog.sql" as catalog %}
{% import "install.sql" as install %}
{% import "index/triggers.sql" as triggers with context %}
{% import "source.sql" as source %}

{# A name, to stand between the quotes of U&"" or U&''. It cannot be taken for a quote, a dollar quote or a placeholder. #}
{% macro escaped(name) -%}
{{ "replace(" * 5 }}{{ name }}::text{% for code in [92, 34, 36, 37, 39] %}, chr({{ code }}), chr(92) || '{{ "%04x" % code }}'){% endfor %}
{%- endmacro %}

{% macro quoted(name) %}'U&"' || {{ escaped(name) }} || '"'{% endmacro %}

{# What _of_column in names.py works out from the column `c`, its type `t` and the quoted name of that, `full_name.type`. #}
{% set by_field = {
    "name": escaped("c.name"),
    "name_as_literal": "'U&''' || " ~ escaped("c.name") ~ " || ''''",
    "type": "full_name.type",
    "type_schema": quoted("t.type_schema"),
    "to_base_type": "CASE WHEN t.is_domain THEN '::' || full_name.type END",
    "equals": "'OPERATOR(' || " ~ quoted("t.equals_schema") ~ " || '.=)'",
    "collate": "' COLLATE ' || " ~ quoted("t.collation_schema") ~ " || '.' || " ~ quoted("t.collation_name"),
    "default_collation": "CASE WHEN t.collation_name IS NOT NULL THEN ' COLLATE \"default\"' END",
    "python_type": "CASE WHEN t.type_name IN ('vector', 'halfvec', '_float4', '_float8') THEN 'float8[]' WHEN t.type_name = 'float4' THEN 'float8' ELSE full_name.type END",
    "vector_type": "CASE WHEN t.type_name IN ('vector', 'halfvec') THEN full_name.type ELSE 'float8[]' END",
    "native_type": "CASE t.type_name WHEN 'halfvec' THEN " ~ quoted("t.type_schema") ~ " || '.vector' ELSE full_name.type END",
    "to_array": "CASE WHEN t.type_name IN ('vector', 'halfvec') THEN '::real[]' END",
    "members_type": "CASE WHEN t.is_array THEN 'text[]' ELSE 'varbit' END",
    "members_collation": "CASE WHEN t.is_array THEN ' COLLATE \"default\"' END",
    "is_array": "t.is_array::text",
    "is_citext": "(t.type_name = 'citext')::text",
    "is_half": "(t.type_name = 'halfvec')::text",
    "is_pgvector": "(t.type_name IN ('vector', 'halfvec'))::text",
    "is_single": "(t.type_name IN ('vector', 'halfvec', '_float4', 'float4'))::text",
    "length": "coalesce(t.length::text, 'NULL::int')",
} %}

{% macro statements(declared, entry) %}
{% include "index/tables.sql" %}
{% include "index/functions.sql" %}
{{ triggers.add() }}
{{ catalog.write("(SELECT " ~ (entry | tojson | literal) ~ " || to_jsonb(d) FROM " ~ source.described(declared) ~ " d)") }};
{{ catalog.follow_table(ix.name) }};
{% endmacro %}

{# `in_cubes` and any `in_halves` are `statements` for format(). Their arguments are the table, and then the `fields` of each column. #}
{% macro create(declared, in_cubes, in_halves, fields) %}
DO $create$
DECLARE
    described record;
    arguments text[];
    own record;
BEGIN
SELECT * INTO described FROM {{ source.described(declared) }};
IF described.problem IS NOT NULL THEN RAISE '%', described.problem; END IF;
IF cardinality(described.column_names) <> {{ ix.keys | length + 1 }} THEN
    RAISE 'The primary key of "%" has several columns: name them with key=.', described.table_name;
END IF;
{{ install.lock_to_create() }}
IF EXISTS (SELECT FROM fmindex.catalog WHERE name = {{ ix.name }}) THEN
    RAISE 'The index "%" exists: drop it, or pick another name.', {{ ix.name }};
END IF;
{% for extension in metric.extensions %}
{{ install.require_extension(extension) }}
{% endfor %}
arguments := ARRAY[{{ quoted("described.table_schema") }} || '.' || {{ quoted("described.table_name") }}];
FOR own IN
    SELECT ARRAY[
        {% for field in fields %}
        {{ by_field[field] }}{{ "," if not loop.last }}
        {% endfor %}
    ] AS fields
    FROM unnest(described.column_names) WITH ORDINALITY c (name, place), jsonb_to_record(described.column_types -> (c.place::int - 1)) t (
        type_schema text, type_name text, is_array boolean, is_domain boolean, length int, equals_schema text,
        collation_schema text, collation_name text
    ), LATERAL (SELECT {{ quoted("t.type_schema") }} || '.' || {{ quoted("t.type_name") }}) full_name (type)
    ORDER BY c.place
LOOP
    arguments := arguments || own.fields;
END LOOP;
{% if in_halves %}
IF (described.column_types -> 0 ->> 'has_halfvec')::boolean
   AND ((described.column_types -> 0 ->> 'length')::int < {{ shortest_in_halves }}) IS NOT TRUE THEN
    EXECUTE format($statements${{ in_halves }}$statements$, VARIADIC arguments);
    RETURN;
END IF;
{% endif %}
EXECUTE format($statements${{ in_cubes }}$statements$, VARIADIC arguments);
END $create$
{% endmacro %}
