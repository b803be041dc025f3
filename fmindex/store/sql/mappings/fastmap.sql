{# The twin of FastMapCoordinates in mapping/euclidean.py. #}
{% import "mappings/parameters.sql" as parameter with context %}
{% import "mappings/plain_fastmap.sql" as plain with context %}
{% set declare = plain.declare %}

{% macro probe(point) %}
    {{ plain.coordinates(point) }}
    image := fmindex.as_cube({{ parameter.with_height("numbers", "length * length", height_floor) }});
    head := fmindex.as_cube({{ parameter.with_height("numbers[1:" ~ (head_axes - 1) ~ "]", "length * length", height_floor) }});
{% endmacro %}
