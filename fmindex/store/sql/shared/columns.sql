{# Arithmetic on bit columns. A column has one bit for each row of a block, so one operator acts on all those rows.
   An array of columns holds a number for each row, as binary digits, the lowest first. #}
CREATE OR REPLACE FUNCTION fmindex.tally(addends varbit[]) RETURNS varbit[]
IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql {{ fixed_path }} AS $body$
-- Counts, for each row, the columns that have its bit set. The carries out of one digit are the addends of the next.
DECLARE
    digits varbit[] := '{}';
    carries varbit[]; digit varbit; odd varbit;
BEGIN
    WHILE cardinality(addends) > 0 LOOP
        digit := addends[1];
        carries := '{}';
        FOR n IN 2..cardinality(addends) BY 2 LOOP
            IF n < cardinality(addends) THEN
                odd := addends[n] # addends[n + 1];
                carries := array_append(carries, ((addends[n] & addends[n + 1]) | (digit & odd))::varbit);
                digit := digit # odd;
            ELSE
                carries := array_append(carries, (digit & addends[n])::varbit);
                digit := digit # addends[n];
            END IF;
        END LOOP;
        digits := array_append(digits, digit);
        addends := carries;
    END LOOP;
    RETURN digits;
END $body$;

CREATE OR REPLACE FUNCTION fmindex.at_least(digits varbit[], needed int, among varbit) RETURNS varbit
IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql {{ fixed_path }} AS $body$
-- Gives those of the rows `among` whose number is `needed` or more.
DECLARE
    enough varbit;  -- the rows whose digits so far reach those of `needed`. NULL stands for all
BEGIN
    IF needed <= 0 THEN RETURN among; END IF;
    IF needed >> cardinality(digits) > 0 THEN RETURN among # among; END IF;
    FOR n IN 1..cardinality(digits) LOOP
        IF (needed >> (n - 1)) & 1 = 1 THEN
            enough := coalesce(enough & digits[n], digits[n]);
        ELSE
            enough := enough | digits[n];
        END IF;
    END LOOP;
    RETURN enough & among;
END $body$;

CREATE OR REPLACE FUNCTION fmindex.highest(digits varbit[], among varbit, OUT number int, OUT holders varbit)
IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql {{ fixed_path }} AS $body$
-- Gives the highest number of the rows `among`, and the rows that have it.
DECLARE
    higher varbit;
BEGIN
    number := 0;
    holders := among;
    FOR n IN REVERSE cardinality(digits)..1 LOOP
        higher := holders & digits[n];
        CONTINUE WHEN bit_count(higher) = 0;
        number := number + (1 << (n - 1));
        holders := higher;
    END LOOP;
END $body$;

CREATE OR REPLACE FUNCTION fmindex.set_bits(bits varbit, first_id bigint) RETURNS bigint[]
IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql {{ fixed_path }} AS $body$
-- Gives the ids of the rows whose bits are set. They are found in the column's text, without its empty stretches.
DECLARE
    ids bigint[] := '{}';
    stretch varbit; zeros text; id bigint;
BEGIN
    FOR skipped IN 0..length(bits) - 1 BY 512 LOOP
        stretch := substring(bits FROM skipped + 1 FOR 512);
        CONTINUE WHEN bit_count(stretch) = 0;
        id := first_id + skipped - 1;
        FOREACH zeros IN ARRAY trim_array(string_to_array(stretch::text COLLATE "C", '1'), 1) LOOP
            id := id + octet_length(zeros) + 1;
            ids := array_append(ids, id);
        END LOOP;
    END LOOP;
    RETURN ids;
END $body$;
