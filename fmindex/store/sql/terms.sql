{# A table of documents, and the table of its words. `table` and `terms` are their quoted names.

   A term has one row, with its rarity and its weights on the concepts. A rare word has a row for each
   document that holds it, with that document's key as text. #}

{% macro create(terms) %}
CREATE TABLE {{ terms }} (
    term text COLLATE "C", rarity float8, concepts real[], document text COLLATE "C" DEFAULT '',
    PRIMARY KEY (term, document)
);
CREATE INDEX ON {{ terms }} (document);
{% endmacro %}

{# Release 0.1.0 stored only terms. #}
{% macro upgrade(terms, primary_key) %}
ALTER TABLE {{ terms }} ADD COLUMN document text COLLATE "C" DEFAULT '',
    DROP CONSTRAINT {{ primary_key | name }}, ADD PRIMARY KEY (term, document);
CREATE INDEX ON {{ terms }} (document);
{% endmacro %}

{% macro layout() %}
SELECT k.conname AS primary_key, cardinality(k.conkey) > 1 AS has_rare_words,
       obj_description(k.conrelid, 'pg_class') AS comment
FROM pg_constraint k WHERE k.conrelid = to_regclass(CAST(:terms AS text)) AND k.contype = 'p'
{% endmacro %}

{% macro record(terms, comment) %}COMMENT ON TABLE {{ terms }} IS {{ comment | literal }};{% endmacro %}
{% macro clear(terms) %}DELETE FROM {{ terms }}{% endmacro %}
{% macro forget(terms) %}DELETE FROM {{ terms }} WHERE document = ANY (:keys){% endmacro %}
{% macro count(table) %}SELECT count(*) FROM {{ table }}{% endmacro %}
{% macro analyze(terms) %}ANALYZE {{ terms }}{% endmacro %}

{% macro copy_terms(terms) %}COPY {{ terms }} (term, rarity, concepts) FROM STDIN (FORMAT binary){% endmacro %}
{% macro copy_rare_words(terms) %}COPY {{ terms }} (term, document) FROM STDIN (FORMAT binary){% endmacro %}

{% macro all_terms(terms) %}
SELECT term, float8send(rarity), array_send(concepts) FROM {{ terms }} WHERE concepts IS NOT NULL
{% endmacro %}

{# The first row shows how many concepts there are, even if no word is a term. #}
{% macro some_terms(terms) %}
({{ all_terms(terms) }} LIMIT 1)
UNION {{ all_terms(terms) }} AND term = ANY (CAST(CAST(:words AS text) AS text[]))
ORDER BY term
{% endmacro %}

{# The column `document` is read by way of JSON, as a table from release 0.1.0 has none. #}
{% macro rare_words(terms) %}
SELECT t.term, to_jsonb(t.*) ->> 'document' FROM {{ terms }} t
WHERE t.concepts IS NULL AND t.term = ANY (CAST(CAST(:words AS text) AS text[]))
{% endmacro %}

{# The documents themselves. `columns` names their key and what is kept of their content, with the types. #}

{% macro add_content(table, columns) %}
ALTER TABLE {{ table }} ADD COLUMN {{ columns.content | name }} pg_catalog.{{ columns.content_type | name }};
{% endmacro %}

{% macro copy_files(table) %}COPY {{ table }} (path, stamp, words) FROM STDIN (FORMAT binary){% endmacro %}
{% macro copy_texts(table) %}COPY {{ table }} (id, place, label, text) FROM STDIN (FORMAT binary){% endmacro %}

{% macro keys(table, columns) %}
SELECT d.{{ columns.key | name }}::text, d.{{ columns.content | name }} IS NOT NULL FROM {{ table }} d
ORDER BY d.{{ columns.key | name }}
{% endmacro %}

{% macro given_keys(columns) %}
CAST(CAST(:keys AS text) AS pg_catalog.{{ columns.key_type | name }}[])
{% endmacro %}

{% macro contents(table, columns) %}
SELECT d.{{ columns.key | name }}::text, d.{{ columns.content | name }}::text FROM {{ table }} d
WHERE d.{{ columns.key | name }} = ANY ({{ given_keys(columns) }}) ORDER BY d.{{ columns.key | name }}
{% endmacro %}

{% macro vectors(table, columns) %}
SELECT d.{{ columns.key | name }}::text, array_send(d.value) FROM {{ table }} d
WHERE d.{{ columns.key | name }} = ANY ({{ given_keys(columns) }}) AND d.value IS NOT NULL
{% endmacro %}

{% macro set_vectors(table, columns) %}
UPDATE {{ table }} d SET value = CAST(given.vector AS real[])
FROM unnest({{ given_keys(columns) }}, CAST(:vectors AS text[])) given (key, vector)
WHERE d.{{ columns.key | name }} = given.key
{% endmacro %}
