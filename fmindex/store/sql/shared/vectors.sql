{# Distances between a row's vector v, an array of any type, and a checked query q. NULL means undefined.

   The exact ones sum in order, in float64. The estimates run on cubes, several times faster, and round
   differently. PostgreSQL raises errors on overflow and underflow, hence the limits near 1e±150.
   These run once a row, under the search_path that their caller has fixed. #}
{% set pure = "IMMUTABLE STRICT PARALLEL SAFE" %}

{% macro flushed(x, least="1e-150") %}CASE WHEN abs({{ x }}) < {{ least }} THEN 0 ELSE {{ x }} END{% endmacro %}
{% macro in_range(v, most="1e150") %}(float8 '{{ most }}' >= ALL ({{ v }}) AND float8 '-{{ most }}' <= ALL ({{ v }})){% endmacro %}
{# cube takes NaN to be at no distance from anything. It sorts above all numbers. #}
{% set has_no_nan = "float8 'Infinity' >= ALL (v)" %}
{# A fused step rounds this distance otherwise. The planner works it out once. #}
{% set cube_rounds_each_step = "fmindex.l2(fmindex.as_cube('{0.1, 0.4}'), fmindex.zero()) = sqrt(float8 '0.1' * 0.1 + float8 '0.4' * 0.4)" %}
{% macro require_shape() %}
    IF cardinality(v) <> cardinality(q) OR array_ndims(v) <> 1 THEN RETURN NULL; END IF;
    IF array_position(v, NULL) IS NOT NULL THEN RETURN NULL; END IF;
{% endmacro %}

CREATE OR REPLACE FUNCTION fmindex.length(v float8[]) RETURNS float8 {{ pure }} LANGUAGE plpgsql {{ fixed_path }} AS $body$
BEGIN
    RETURN (SELECT sqrt(sum(u.x * u.x)) FROM (SELECT unnest(v) AS x) u WHERE abs(u.x) >= 1e-150);
END $body$;

{# v at length 1. A vector that is too short to have a direction gives zeros. #}
CREATE OR REPLACE FUNCTION fmindex.direction(v float8[]) RETURNS float8[] {{ pure }} LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    length float8 := coalesce(fmindex.length(v), 1);
BEGIN
    RETURN ARRAY(SELECT {{ flushed("u.x") }} / length FROM (SELECT unnest(v) AS x) u);
END $body$;

{% for norm, total, least in [("l1", "coalesce(sum(abs(u.a - u.b)), 0)", 0), ("l2", "sqrt(coalesce(sum((u.a - u.b) * (u.a - u.b)), 0))", "1e-160")] %}
CREATE OR REPLACE FUNCTION fmindex.{{ norm }}_distance(v anyarray, q float8[]) RETURNS float8
{{ pure }} LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    by_cube float8;
BEGIN
    {{ require_shape() }}
    -- The query is rounded as the column is, and no sum of squares of float32 leaves the range of float64.
    IF pg_typeof(v) = 'real[]'::regtype AND cardinality(q) > 100 THEN
        RETURN (SELECT nullif(nullif({{ total }}, 'NaN'), 'Infinity') FROM (SELECT unnest(v) AS a, unnest(q) AS b) u);
    END IF;
    IF NOT {{ in_range("v") }} THEN RETURN NULL; END IF;
    -- cube is quicker, and gives the same sum unless squares underflow, or the processor fuses multiplying with adding.
    IF cardinality(q) <= 100 AND {{ cube_rounds_each_step }} THEN
        by_cube := fmindex.{{ norm }}(fmindex.as_cube(v::float8[]), fmindex.as_cube(q));
        IF by_cube = 0 OR by_cube > 1e-130 THEN RETURN by_cube; END IF;
    END IF;
    RETURN (
        SELECT {{ total }}
        FROM (SELECT unnest(v)::float8 AS a, unnest(q) AS b) u{{ " WHERE abs(u.a - u.b) >= " ~ least if least }}
    );
END $body$;
{% endfor %}

{# Each gives up with some number above `most` as soon as the distance is known to be there. #}
{% for norm, added, so_far in [("l1", "part", "total"), ("l2", "part * part", "sqrt(total)")] %}
CREATE OR REPLACE FUNCTION fmindex.{{ norm }}_estimate(v anyarray, q float8[], slices fmindex.cubes, most float8)
RETURNS float8 {{ pure }} LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    start int := array_lower(v, 1);
    part float8;
    total float8 := 0;
BEGIN
    {{ require_shape() }}
    FOR i IN 1..cardinality(slices) LOOP
        part := fmindex.{{ norm }}(fmindex.as_cube(v[start:start + 99]::float8[]), slices[i]);
        IF part >= 1e149 THEN RETURN fmindex.{{ norm }}_distance(v, q); END IF;
        total := total + {{ added }};
        IF {{ so_far }} > most THEN RETURN {{ so_far }}; END IF;
        start := start + 100;
    END LOOP;
    RETURN CASE WHEN {{ has_no_nan }} THEN {{ so_far }} END;
END $body$;
{% endfor %}

{# Near 0, where 1 − cos would cancel, it is half the squared chord, from differences.
   Elsewhere the quotient is as precise, and gives right angles exactly. #}
CREATE OR REPLACE FUNCTION fmindex.cosine_distance(v anyarray, q float8[]) RETURNS float8
{{ pure }} LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    vq float8; vv float8; qq float8; largest float8; lengths float8; chord float8;
BEGIN
    {{ require_shape() }}
    IF NOT {{ in_range("v") }} THEN RETURN NULL; END IF;
    SELECT sum(f.a * f.b), sum(f.a * f.a), sum(f.b * f.b), max(abs(f.a)) INTO vq, vv, qq, largest
    FROM (
        SELECT {{ flushed("u.a") }} AS a, {{ flushed("u.b") }} AS b
        FROM (SELECT unnest(v)::float8 AS a, unnest(q) AS b) u OFFSET 0
    ) f;
    IF largest < 1e-130 THEN RETURN NULL; END IF;
    lengths := CASE WHEN least(vv, qq) > 1e-150 AND greatest(vv, qq) < 1e150
                    THEN sqrt(vv * qq) ELSE sqrt(vv) * sqrt(qq) END;
    IF vq < 0.99 * lengths THEN RETURN least((lengths - vq) / lengths, 2); END IF;
    chord := fmindex.l2_distance(fmindex.direction(v::float8[]), fmindex.direction(q));
    RETURN {{ flushed("chord") }} * chord / 2;
END $body$;

CREATE OR REPLACE FUNCTION fmindex.inner_product_distance(v anyarray, q float8[]) RETURNS float8
{{ pure }} LANGUAGE plpgsql {{ fixed_path }} AS $body$
BEGIN
    {{ require_shape() }}
    IF NOT {{ in_range("v", "1e75") }} THEN RETURN NULL; END IF;
    RETURN (
        SELECT 0 - coalesce(sum(u.a * u.b), 0) FROM (SELECT unnest(v)::float8 AS a, unnest(q) AS b) u
        WHERE abs(u.a) >= 1e-160 AND abs(u.b) >= 1e-160
    );
END $body$;

{# These come from |v − q|², `apart`, and |v|, `own`. They are precise while |v| is not far from |q|, `size`. #}
{% for metric, precise, formula in [
    ("cosine", "own BETWEEN greatest(size / 1e4, 1e-120) AND size * 1e4", "greatest((apart - (own - size) * (own - size)) / (2 * own * size), 0)"),
    ("inner_product", "own <= least(size * 1e2, 1e74) AND least(own, size) > 1e-120", "(apart - own * own - size * size) / 2"),
] %}
CREATE OR REPLACE FUNCTION fmindex.{{ metric }}_estimate(
    v anyarray, q float8[], slices fmindex.cubes, size float8, most float8
) RETURNS float8 {{ pure }} LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    start int := array_lower(v, 1);
    slice fmindex.cube;
    from_query float8; from_zero float8;
    apart float8 := 0; own float8 := 0;
BEGIN
    {{ require_shape() }}
    FOR i IN 1..cardinality(slices) LOOP
        slice := fmindex.as_cube(v[start:start + 99]::float8[]);
        from_query := fmindex.l2(slice, slices[i]);
        from_zero := fmindex.l2(slice, fmindex.zero());
        IF greatest(from_query, from_zero) >= 1e149 THEN RETURN fmindex.{{ metric }}_distance(v, q); END IF;
        apart := apart + from_query * from_query;
        own := own + from_zero * from_zero;
        start := start + 100;
    END LOOP;
    own := sqrt(own);
    IF NOT ({{ precise }}) THEN RETURN fmindex.{{ metric }}_distance(v, q); END IF;
    apart := {{ formula }};
    RETURN CASE WHEN apart > most OR {{ has_no_nan }} THEN apart END;
END $body$;
{% endfor %}

{# Latitude and longitude, in degrees. #}
CREATE OR REPLACE FUNCTION fmindex.haversine(v float8[], q float8[]) RETURNS float8 IMMUTABLE PARALLEL SAFE
LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    up float8; across float8;
BEGIN
    IF cardinality(v) <> 2 OR array_ndims(v) <> 1 THEN RETURN NULL; END IF;
    IF array_lower(v, 1) <> 1 THEN v := v[:]; END IF;
    IF (abs(v[1]) <= 90 AND abs(v[2]) <= 360) IS NOT TRUE THEN RETURN NULL; END IF;
    up := sin(radians({{ flushed("v[1] - q[1]", "1e-100") }}) / 2);
    across := sin(radians({{ flushed("v[2] - q[2]", "1e-100") }}) / 2);
    RETURN {{ diameter }} * asin(least(sqrt(
        up * up + cos(radians({{ flushed("v[1]") }})) * cos(radians({{ flushed("q[1]") }})) * (across * across)
    ), 1));
END $body$;

{# The length that most values have, and at a tie `length`. `source` selects their lengths. A few rows settle
   the common case. Under row-level security, they are read under the caller's `policies_path`. #}
CREATE OR REPLACE FUNCTION fmindex.usual_length(source text, length int, policies_path text) RETURNS int
STABLE LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    commonest int;
    few bigint;
BEGIN
    IF policies_path IS NOT NULL THEN PERFORM set_config('search_path', policies_path, true); END IF;
    FOREACH few IN ARRAY '{32, NULL}'::bigint[] LOOP
        EXECUTE format(
            'SELECT n FROM (SELECT n FROM (%s) s (n) WHERE n > 0 LIMIT $2) l
             GROUP BY n ORDER BY count(*) DESC, n = $1 DESC LIMIT 1', source
        ) INTO commonest USING length, few;
        EXIT WHEN coalesce(commonest, length) = length;
    END LOOP;
    RETURN commonest;
END $body$;
