{# The twin of mapping/projection.py. #}
{% macro parameter(name) %}(SELECT o.numbers FROM {{ ix.own("parameter") }} o WHERE o.name = '{{ name }}'){% endmacro %}

{% macro declare() %}
    centred float8[]; coordinates float8[]; error float8; length float8; has_height boolean; direction fmindex.cubes;
{% endmacro %}

{% macro with_height(coordinates) -%}
    sqrt(greatest(length * length - (SELECT sum(x * x) FROM unnest({{ coordinates }}) x), 0)) || {{ coordinates }}
{%- endmacro %}

{% macro probe(point) %}
    SELECT ARRAY(SELECT u.a - u.b FROM (SELECT unnest({{ point }}) AS a, unnest({{ parameter("origin") }}) AS b) u),
           {{ parameter("scale") }}[1], {{ parameter("has_height") }}[1] = 1
    INTO centred, unit, has_height;
    length := coalesce(fmindex.length(centred), 0);
    IF length > {{ far }} * unit THEN RETURN; END IF;
    length := CASE WHEN length < 1e-12 * unit THEN 0 ELSE length / unit END;
    direction := fmindex.slices(fmindex.direction(centred));
    {# cube has no dot product, but for unit vectors u·v = 1 − |u − v|² / 2. #}
    coordinates := ARRAY(
        SELECT length * (1 - sum((fmindex.l2(a.slice, direction[a.part]) + 1e-100) ^ 2) / 2)
        FROM {{ ix.own("axis") }} a GROUP BY a.number ORDER BY a.number
    );
    image := fmindex.as_cube(
        CASE WHEN cardinality(coordinates) = 0 THEN ARRAY[length] ELSE {{ with_height("coordinates") }} END
    );
    head := CASE WHEN NOT has_height THEN fmindex.as_cube(coordinates)
                 WHEN cardinality(coordinates) < {{ head_axes }} THEN image
                 ELSE fmindex.as_cube({{ with_height("coordinates[1:" ~ (head_axes - 1) ~ "]") }}) END;
    {# With g = (n + 128)·2⁻⁵³, rounding moves the 100 coordinates of a point at length L by under 30·g·L together,
       so its height by under √(60·g)·L. A match lies within length + radius of the origin. #}
    error := 16 * sqrt((cardinality(centred) + 128) * float8 '1.2e-16');
    stretch := 1 + error;
    slack := 1e-9 + 2 * error * length;
{% endmacro %}
