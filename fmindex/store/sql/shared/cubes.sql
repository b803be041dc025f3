{# Our names for cube and its operators. They are bound here and inlined by the planner, so GiST still serves them,
   while readers need no rights on the extension's schema, and the extension is free to move. #}
{% set pure = "IMMUTABLE PARALLEL SAFE" %}

DO $body$ BEGIN
    CREATE DOMAIN fmindex.cube AS {{ cube }}.cube;
    CREATE DOMAIN fmindex.cubes AS {{ cube }}.cube[];
EXCEPTION WHEN duplicate_object THEN NULL;
END $body$;

CREATE OR REPLACE FUNCTION fmindex.as_cube(numbers float8[]) RETURNS {{ cube }}.cube {{ pure }}
RETURN {{ cube }}.cube(numbers);

CREATE OR REPLACE FUNCTION fmindex.as_cube(low float8[], high float8[]) RETURNS {{ cube }}.cube {{ pure }}
RETURN {{ cube }}.cube(low, high);

{# A cube's missing axes count as zero. #}
CREATE OR REPLACE FUNCTION fmindex.zero() RETURNS {{ cube }}.cube {{ pure }} RETURN {{ cube }}.cube(0::float8);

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

{% for norm, operator in [("l1", "<#>"), ("l2", "<->"), ("linf", "<=>")] %}
CREATE OR REPLACE FUNCTION fmindex.{{ norm }}(a {{ cube }}.cube, b {{ cube }}.cube) RETURNS float8 {{ pure }}
RETURN a OPERATOR({{ cube }}.{{ operator }}) b;
{% endfor %}

CREATE OR REPLACE FUNCTION fmindex.box_overlaps(box {{ cube }}.cube, centre {{ cube }}.cube, reach float8)
RETURNS boolean {{ pure }}
RETURN box OPERATOR({{ cube }}.&&) {{ cube }}.cube_enlarge(centre, reach, 0);

{# The part of a head that goes into GiST. #}
CREATE OR REPLACE FUNCTION fmindex.box_axes(head {{ cube }}.cube) RETURNS {{ cube }}.cube {{ pure }}
RETURN {{ cube }}.cube_subset(head, (ARRAY[{{ range(1, box_axes + 1) | join(", ") }}])[1:{{ cube }}.cube_dim(head)]);

CREATE OR REPLACE AGGREGATE fmindex.cube_union({{ cube }}.cube) (
    SFUNC = {{ cube }}.cube_union, STYPE = {{ cube }}.cube
);

CREATE OR REPLACE FUNCTION fmindex.bounding_box(heads {{ cube }}.cube[]) RETURNS {{ cube }}.cube {{ pure }}
RETURN (SELECT fmindex.box_axes(fmindex.cube_union(u.head)) FROM (SELECT unnest(heads) AS head) u);

{# A vector of any length, in cubes of 100 numbers. #}
CREATE OR REPLACE FUNCTION fmindex.slices(numbers float8[]) RETURNS {{ cube }}.cube[] {{ pure }}
RETURN ARRAY(SELECT fmindex.as_cube(numbers[i:i + 99]) FROM generate_series(1, cardinality(numbers), 100) i);
