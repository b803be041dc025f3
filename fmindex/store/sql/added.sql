{# The tables that `add` makes. `table` is a quoted name. #}

{% macro find() %}
SELECT n.nspname AS schema, c.oid IS NOT NULL AS is_there, col_description(c.oid, a.attnum) AS comment, t.typname AS type
FROM (SELECT to_regclass(CAST(:table AS text)) AS oid) f
LEFT JOIN pg_class c ON c.oid = f.oid
LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = 'value'
LEFT JOIN pg_type t ON t.oid = a.atttypid
{% endmacro %}

{% macro create(table, type, by_file, comment) %}
CREATE TABLE {{ table }} (
    {% if by_file %}
    path text PRIMARY KEY,
    {% else %}
    id bigint PRIMARY KEY, label text, path text, place bigint,
    {% endif %}
    value pg_catalog.{{ type | name }}, stamp text
);
{% if not by_file %}
CREATE INDEX ON {{ table }} (path);
{% endif %}
{{ record(table, comment) }}
{% endmacro %}

{% macro record(table, comment) %}COMMENT ON COLUMN {{ table }}.value IS {{ comment | literal }};{% endmacro %}

{% macro stamps(table) %}SELECT path, min(stamp) FROM {{ table }} WHERE path IS NOT NULL GROUP BY path{% endmacro %}
{% macro forget(table) %}DELETE FROM {{ table }} WHERE path = ANY (:paths){% endmacro %}
{% macro next_id(table) %}SELECT coalesce(max(id) + 1, 0) FROM {{ table }}{% endmacro %}
{% macro analyze(table) %}ANALYZE {{ table }}{% endmacro %}

{% macro copy(table, by_file) %}
COPY {{ table }} ({{ "path" if by_file else "id, label, path, place" }}, value, stamp) FROM STDIN (FORMAT binary)
{% endmacro %}

{# The vocabulary of a table of documents. #}
{% macro create_terms(terms) %}
CREATE TABLE {{ terms }} (term text COLLATE "C" PRIMARY KEY, rarity float8, concepts real[])
{% endmacro %}

{% macro clear(table) %}DELETE FROM {{ table }}{% endmacro %}
{% macro copy_terms(terms) %}COPY {{ terms }} FROM STDIN (FORMAT binary){% endmacro %}

{# The first row shows how many concepts there are, even if no word is known. #}
{% macro terms(terms) %}
(SELECT term, rarity, array_send(concepts) FROM {{ terms }} LIMIT 1)
UNION SELECT term, rarity, array_send(concepts) FROM {{ terms }} WHERE term = ANY (CAST(CAST(:words AS text) AS text[]))
ORDER BY term
{% endmacro %}

{% macro origins(table) %}SELECT id, label, path, place FROM {{ table }} WHERE id = ANY (:ids){% endmacro %}
