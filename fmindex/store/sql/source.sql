{# Looking at the user's table. #}

{% macro described(declared) -%}
fmindex.describe(
    {{ declared.schema | literal }}, {{ declared.table | literal }}, {{ declared.column | literal }},
    ARRAY[{{ declared.key | map("literal") | join(", ") }}]::text[], {{ declared.metric_name | literal }}, '{{ declared.traits.reads }}'
)
{%- endmacro %}

{% macro describe(declared) %}
SELECT problem, table_schema, table_name, column_names, column_numbers, column_types::text FROM {{ described(declared) }}
{% endmacro %}

{% macro is_on() %}
SELECT fmindex.find_table(:schema, :table) IS NOT DISTINCT FROM fmindex.find_table(:stored_schema, :table)
{% endmacro %}

{% macro locate() %}
SELECT n.nspname AS schema, c.relname AS name, l.column_names
FROM fmindex.locate(:name) l JOIN pg_class c ON c.oid = l.relation JOIN pg_namespace n ON n.oid = c.relnamespace
{% endmacro %}

{% macro lock(table, mode) %}LOCK TABLE {{ table }} IN {{ mode }} MODE{% endmacro %}
