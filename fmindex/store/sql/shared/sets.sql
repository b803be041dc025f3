{# Strings of bits, and arrays as sets. Each function goes by the type of its argument, and NULL means undefined. #}
{% set pure = "IMMUTABLE PARALLEL SAFE" %}

CREATE OR REPLACE FUNCTION fmindex.members(v int8) RETURNS varbit {{ pure }} RETURN v::bit(64);
CREATE OR REPLACE FUNCTION fmindex.members(v varbit) RETURNS varbit {{ pure }} RETURN v;
CREATE OR REPLACE FUNCTION fmindex.members(v bytea) RETURNS varbit {{ pure }} RETURN ('x' || encode(v, 'hex'))::varbit;
CREATE OR REPLACE FUNCTION fmindex.members(v text) RETURNS varbit {{ pure }}
RETURN CASE WHEN ltrim(v COLLATE "C", '0123456789abcdefABCDEF') = '' THEN ('x' || v)::varbit
            WHEN v COLLATE "C" ~ '^\s*(0[xX]|\\x)?[0-9a-fA-F]+\s*$'
                THEN ('x' || substring(v COLLATE "C" FROM '([0-9a-fA-F]+)\s*$'))::varbit END;
{% for type in ["int2", "int4", "int8", "text", "varchar", "uuid"] %}
CREATE OR REPLACE FUNCTION fmindex.members(v {{ type }}[]) RETURNS text[] {{ pure }}
RETURN CASE WHEN array_ndims(v) > 1 THEN NULL WHEN array_position(v::text[] COLLATE "C", NULL) IS NULL THEN v::text[] END;
{% endfor %}

{# Bits as Python sends them, as a list, or as a column of this type would take them. #}
CREATE OR REPLACE FUNCTION fmindex.read_bits(sent text, type regtype) RETURNS varbit IMMUTABLE STRICT
RETURN CASE
    WHEN sent ~ '^bits ' THEN ('b' || substr(sent, 6))::varbit
    WHEN sent ~ '^\s*[{[]' THEN ('b' || regexp_replace(sent, '[][{}",\s]', '', 'g'))::varbit
    WHEN sent ~ '^\s*0[xX]' OR type <> ALL ('{int8, bit, varbit}'::regtype[]) THEN fmindex.members(sent)
    WHEN type <> 'int8'::regtype THEN trim(sent)::varbit
    WHEN sent ~ '^\s*[-+]?[0-9]+\s*$'
        THEN fmindex.members((sent::numeric - CASE WHEN sent::numeric > 9223372036854775807 THEN 18446744073709551616 ELSE 0 END)::int8)
END;

{# The numbers of 16 bits that have at most so many ones, up to 3. #}
CREATE OR REPLACE FUNCTION fmindex.flips(ones int) RETURNS int[] {{ pure }}
RETURN ('{0
    {%- for a in range(16) %},{{ 2 ** a }}{% endfor %}
    {%- for a in range(16) %}{% for b in range(a) %},{{ 2 ** a + 2 ** b }}{% endfor %}{% endfor %}
    {%- for a in range(16) %}{% for b in range(a) %}{% for c in range(b) %},{{ 2 ** a + 2 ** b + 2 ** c }}{% endfor %}{% endfor %}{% endfor -%}
}'::int[])[1:(ARRAY[1, 17, 137, 697])[ones + 1]];

{% for type, length in [("int8", "64"), ("varbit", "length(v)"), ("bytea", "8 * length(v)"), ("text", "length(fmindex.members(v))")] %}
CREATE OR REPLACE FUNCTION fmindex.bit_length(v {{ type }}) RETURNS int {{ pure }} RETURN {{ length }};
{% endfor %}

CREATE OR REPLACE FUNCTION fmindex.jaccard(v varbit, q varbit) RETURNS float8 {{ pure }}
RETURN CASE WHEN length(v) = length(q) THEN bit_count(v # q) / float8(greatest(bit_count(v | q), 1)) END;

CREATE OR REPLACE FUNCTION fmindex.jaccard(v text[], q text[]) RETURNS float8 {{ pure }} STRICT LANGUAGE plpgsql {{ fixed_path }} AS $body$
BEGIN
    RETURN (
        SELECT count(*) FILTER (WHERE m.sides < 3) / float8(greatest(count(*), 1)) FROM (
            SELECT bit_or(u.side) AS sides
            FROM (SELECT unnest(v) COLLATE "C" AS member, 1 AS side UNION ALL SELECT unnest(q) COLLATE "C", 2) u GROUP BY u.member
        ) m
    );
END $body$;

{# A value as the vector that is mapped. #}
CREATE OR REPLACE FUNCTION fmindex.dense(v varbit) RETURNS float8[] {{ pure }} RETURN string_to_array(v::text, NULL)::int2[];

{# The twin of metrics/jaccard.py: how many members fall in each bucket. #}
CREATE OR REPLACE FUNCTION fmindex.dense(v text[]) RETURNS float8[] {{ pure }} LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    counts float8[] := array_fill(0, ARRAY[{{ buckets }}]);
    digest bytea;
    bucket int;
BEGIN
    FOR digest IN SELECT DISTINCT sha256(convert_to(unnest(v), 'UTF8')) LOOP
        bucket := (256 * get_byte(digest, 0) + get_byte(digest, 1)) % {{ buckets }} + 1;
        counts[bucket] := counts[bucket] + 1;
    END LOOP;
    RETURN counts;
END $body$;
