{% macro make_table() %}
CREATE SCHEMA IF NOT EXISTS fmindex_demo;
DROP TABLE IF EXISTS fmindex_demo.patch;
CREATE TABLE fmindex_demo.patch (id int PRIMARY KEY, pixels real[] NOT NULL);
{% endmacro %}

{% macro copy() %}COPY fmindex_demo.patch FROM STDIN (FORMAT binary){% endmacro %}

{% macro analyze() %}ANALYZE fmindex_demo.patch{% endmacro %}

{% macro nearest(query="CAST(:query AS real[])", k=":k") -%}
SELECT * FROM fmindex.demo_patch_nearest({{ query }}, {{ k }})
{%- endmacro %}

{% macro example() %}{{ nearest("(SELECT pixels FROM fmindex_demo.patch WHERE id = 500)", 5) }}{% endmacro %}

{% macro scan() %}
SELECT id, (
    SELECT sqrt(sum((a - b) * (a - b))) FROM (SELECT unnest(pixels) AS a, unnest(CAST(:query AS float8[])) AS b) u
) AS distance
FROM fmindex_demo.patch ORDER BY distance, id LIMIT :k
{% endmacro %}
