{# The twin of Sums in mapping/sums.py. #}
{% import "mappings/parameters.sql" as parameter with context %}

{% macro declare() %}
    groups float8[] := {{ parameter.of("groups") }}; width int := cardinality(groups) / 2; heads float8[]; sums float8[];
{% endmacro %}

{% macro probe(point) %}
    SELECT array_agg(g.coarse ORDER BY g.fine), array_agg(CASE WHEN abs(g.total) > 1e-30 * terms[1] THEN g.total / terms[1] ELSE 0 END ORDER BY g.fine)
    INTO heads, sums FROM (
        SELECT u.fine, min(u.coarse) AS coarse, sum(least(greatest(u.a - u.b, -{{ widest }} * terms[1]), {{ widest }} * terms[1])) AS total
        FROM (SELECT unnest({{ point }}) AS a, unnest({{ parameter.of("origin") }}) AS b,
                     unnest(groups[1:width]) AS coarse, unnest(groups[width + 1:]) AS fine) u GROUP BY u.fine
    ) g;
    image := fmindex.as_cube(sums);
    head := fmindex.as_cube(ARRAY(SELECT sum(u.total) FROM unnest(heads, sums) u (coarse, total) GROUP BY u.coarse ORDER BY u.coarse));
{% endmacro %}
