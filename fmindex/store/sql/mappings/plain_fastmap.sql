{# The twin of PlainFastMap in mapping/euclidean.py. #}
{% import "mappings/parameters.sql" as parameter with context %}
{% import "mappings/pivots.sql" as pivots with context %}

{% macro declare() %}
    {{ pivots.declare() }} weights float8[] := {{ parameter.of("weights") }} || '{}'::float8[];
    offsets float8[] := {{ parameter.of("offsets") }}; length float8;
{% endmacro %}

{% macro coordinates(point) %}
    {{ pivots.to_pivots(point) }}
    length := numbers[1];
    numbers := ARRAY(
        SELECT offsets[axis] + sum(u.d * u.d * weights[(u.place - 1) * cardinality(offsets) + axis])
        FROM generate_series(1, cardinality(offsets)) axis, unnest(numbers) WITH ORDINALITY u (d, place) GROUP BY axis ORDER BY axis
    );
{% endmacro %}

{% macro probe(point) %}{{ coordinates(point) }}{{ pivots.in_two_levels() }}{% endmacro %}
