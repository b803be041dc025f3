{# The twin of mapping/pivots.py. #}
{% import "mappings/parameters.sql" as parameter with context %}

{% macro declare() %}
    scale float8 := {{ parameter.of("scale") }}[1]; numbers float8[];
{% endmacro %}

{# In units of `scale`. There is no probe for a query that lacks one of these distances, or is far from all rows. #}
{% macro to_pivots(point) %}
    numbers := ARRAY(SELECT abs({{ ix.qualified("distance") }}(v.value, {{ point }}, 0)) FROM {{ ix.qualified("pivot") }} v ORDER BY v.number);
    IF ({{ far }} * scale >= ALL (numbers)) IS NOT TRUE THEN RETURN; END IF;
    numbers := ARRAY(SELECT CASE WHEN d > 1e-30 * scale THEN d / scale ELSE 0 END FROM unnest(numbers) d);
{% endmacro %}

{% macro in_two_levels() %}
    image := fmindex.as_cube(numbers);
    head := fmindex.as_cube(numbers[1:{{ head_axes }}]);
{% endmacro %}

{% macro probe(point) %}{{ to_pivots(point) }}{{ in_two_levels() }}{% endmacro %}
