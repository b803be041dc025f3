{# Edit distance past fuzzystrmatch's 255 characters; above `most`, some number above `most`.

   Myers' bit-parallel method (1999), over bands of 62 rows of the table. `steps` holds the differences along
   the last finished row, and `corner` its value just left of column `first`. Cells more than `most` off
   the diagonal cannot be on a path that short, so they are skipped, and overstated. #}
CREATE OR REPLACE FUNCTION fmindex.long_levenshtein(a text, b text, most int) RETURNS int
IMMUTABLE STRICT PARALLEL SAFE LANGUAGE plpgsql {{ fixed_path }} AS $body$
DECLARE
    short text[]; long text[]; steps int[];
    first int := 1; last int; corner int := 0; cell int; lowest int; height int;
    mask int8; same int8; plus_v int8; minus_v int8; plus_h int8; minus_h int8; x_v int8; x_h int8;
    step int; j int;
BEGIN
    IF abs(length(a) - length(b)) > most THEN RETURN most + 1; END IF;
    IF greatest(length(a), length(b)) > {{ limits.TEXT }} THEN
        RAISE program_limit_exceeded USING MESSAGE = 'A value has over {{ "{:,}".format(limits.TEXT) }} characters, the limit: search within a radius, or cut it';
    END IF;
    short := string_to_array(CASE WHEN length(a) <= length(b) THEN a ELSE b END, NULL);
    long := string_to_array(CASE WHEN length(a) <= length(b) THEN b ELSE a END, NULL);
    steps := array_fill(1, ARRAY[cardinality(long)]);
    cell := cardinality(long);
    FOR top IN 0..cardinality(short) - 1 BY 62 LOOP
        height := least(62, cardinality(short) - top);
        WHILE first < top - most LOOP
            corner := corner + steps[first];
            first := first + 1;
        END LOOP;
        last := least(cardinality(long), top + height + most);
        corner := corner + height;
        mask := (int8 '1' << height) - 1;
        plus_v := mask; minus_v := 0; cell := corner; lowest := corner; j := first;
        FOREACH same IN ARRAY ARRAY(
            SELECT coalesce(m.bits, 0)
            FROM unnest(long[first:last]) WITH ORDINALITY l (letter, place)
            LEFT JOIN (
                SELECT s.letter, bit_or(int8 '1' << (s.place::int - 1)) AS bits
                FROM unnest(short[top + 1:top + height]) WITH ORDINALITY s (letter, place) GROUP BY s.letter
            ) m ON m.letter = l.letter
            ORDER BY l.place
        ) LOOP
            step := steps[j];
            x_v := same | minus_v;
            same := same | (step < 0)::int;
            x_h := (((same & plus_v) + plus_v) # plus_v) | same;
            plus_h := minus_v | (~(x_h | plus_v));
            minus_h := plus_v & x_h;
            steps[j] := ((plus_h >> (height - 1)) & 1) - ((minus_h >> (height - 1)) & 1);
            plus_h := (plus_h << 1) | (step > 0)::int;
            plus_v := ((minus_h << 1) | (step < 0)::int | (~(x_v | plus_h))) & mask;
            minus_v := plus_h & x_v;
            cell := cell + steps[j];
            lowest := least(lowest, cell);
            j := j + 1;
        END LOOP;
        IF lowest > most THEN RETURN most + 1; END IF;
    END LOOP;
    RETURN cell;
END $body$;
