{# Our names for cube and its operators. The planner inlines them, so GiST still serves them. #}
{% import "database.sql" as database %}
{% set pure = "IMMUTABLE PARALLEL SAFE" %}

{% call database.with_extension("cube") %}
BEGIN
    CREATE DOMAIN fmindex.cube AS cube;
    CREATE DOMAIN fmindex.cubes AS cube[];
EXCEPTION WHEN duplicate_object THEN NULL;
END;

CREATE OR REPLACE FUNCTION fmindex.as_cube(numbers float8[]) RETURNS cube {{ pure }}
RETURN cube(numbers);

CREATE OR REPLACE FUNCTION fmindex.as_cube(low float8[], high float8[]) RETURNS cube {{ pure }}
RETURN cube(low, high);

{# A cube's missing axes count as zero. #}
CREATE OR REPLACE FUNCTION fmindex.zero() RETURNS cube {{ pure }} RETURN cube(0::float8);

{% for norm, operator in [("l1", "<#>"), ("l2", "<->"), ("linf", "<=>")] %}
CREATE OR REPLACE FUNCTION fmindex.{{ norm }}(a cube, b cube) RETURNS float8 {{ pure }}
RETURN a {{ operator }} b;
{% endfor %}

CREATE OR REPLACE FUNCTION fmindex.box_overlaps(box cube, centre cube, reach float8)
RETURNS boolean {{ pure }}
RETURN box && cube_enlarge(centre, reach, 0);

{# The part of a head that goes into GiST. #}
CREATE OR REPLACE FUNCTION fmindex.box_axes(head cube) RETURNS cube {{ pure }}
RETURN cube_subset(head, (ARRAY[{{ range(1, box_width + 1) | join(", ") }}])[1:cube_dim(head)]);

CREATE OR REPLACE AGGREGATE fmindex.cube_union(cube) (
    SFUNC = cube_union, STYPE = cube
);

{# A vector of any length, in cubes of 100 numbers. #}
CREATE OR REPLACE FUNCTION fmindex.slices(numbers float8[]) RETURNS cube[] {{ pure }}
RETURN ARRAY(SELECT fmindex.as_cube(numbers[i:i + 99]) FROM pg_catalog.generate_series(1, pg_catalog.cardinality(numbers), 100) i);
{% endcall %}

{# The twin of Mapping.reach. `terms` are the unit and the polynomial, and `length` is that of the query's head. #}
CREATE OR REPLACE FUNCTION fmindex.reach(terms float8[], length float8, radius float8) RETURNS float8
{{ pure }} STRICT LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    steps float8 := least(radius, 1e30 * terms[1]);
    own float8 := 0;
    other float8 := 0;
BEGIN
    steps := greatest(steps, 1e-30 * terms[1]) / terms[1];
    FOR place IN REVERSE cardinality(terms)..2 LOOP
        own := own * (length + 1e-30) + terms[place];
        other := other * (length + steps) + terms[place];
    END LOOP;
    RETURN steps + own + other;
END $body$;
