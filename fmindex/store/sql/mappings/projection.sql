{# The twin of mapping/projection.py. #}
{% import "mappings/parameters.sql" as parameter with context %}
{% set has_axes = true %}

{# The axes, in cubes of 100 numbers. #}
{% macro axes() %}
SELECT number, s.part, s.slice
FROM (SELECT shape, numbers || '{}'::float8[] AS numbers FROM {{ ix.qualified("parameter") }} WHERE name = 'axes' OFFSET 0) o,
     generate_series(1, o.shape[1]) number,
     unnest(fmindex.slices(o.numbers[(number - 1) * o.shape[2] + 1:number * o.shape[2]])) WITH ORDINALITY s (slice, part)
{% endmacro %}

{% macro declare() %}
    centred float8[]; coordinates float8[]; length float8; direction fmindex.cubes;
{% endmacro %}

{# Of the point at `length` in `direction`. cube has no dot product, but for unit vectors u·v = 1 − |u − v|² / 2. #}
{% macro project() %}
    coordinates := ARRAY(
        SELECT length * (1 - sum((fmindex.l2(a.slice, direction[a.part]) + 1e-100) ^ 2) / 2)
        FROM {{ ix.qualified("axis") }} a GROUP BY a.number ORDER BY a.number
    );
{% endmacro %}

{% macro probe(point) %}
    centred := ARRAY(SELECT u.a - u.b FROM (SELECT unnest({{ point }}) AS a, unnest({{ parameter.of("origin") }}) AS b) u);
    length := coalesce(fmindex.length(centred), 0);
    IF length > {{ far }} * terms[1] THEN RETURN; END IF;
    length := CASE WHEN length < 1e-12 * terms[1] THEN 0 ELSE length / terms[1] END;
    direction := fmindex.slices(fmindex.direction(centred));
    {{ project() }}
    image := fmindex.as_cube({{ parameter.with_height("coordinates", "length * length") }});
    head := CASE WHEN {{ parameter.of("has_height") }}[1] = 0 THEN fmindex.as_cube(coordinates)
                 WHEN cardinality(coordinates) < {{ head_axes }} THEN image
                 ELSE fmindex.as_cube({{ parameter.with_height("coordinates[1:" ~ (head_axes - 1) ~ "]", "length * length") }}) END;
{% endmacro %}
