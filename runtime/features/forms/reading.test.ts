import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { attempt } from '../../base/attempt.ts';
import { readForm } from './input.ts';
import { readLocation, writeLocation } from './location.ts';
import { readMoment, writeMoment } from './moment.ts';
import { readNumber, writeNumber } from './number.ts';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 6, numRuns: 500 });

/** Writes the digits of some text in a script, by the platform's own tables. */
const script = fc
  .constantFrom('latn', 'arab', 'arabext', 'deva', 'beng', 'thai', 'mymr', 'fullwide', 'hanidec', 'adlm', 'mathmono')
  .map((numberingSystem) => new Intl.NumberFormat('en', { numberingSystem }))
  .map((format) => (text) => text.replace(/\d/g, (digit) => format.format(Number(digit))));

describe('numbers', () => {
  test.each([
    ['3,5', 3.5],
    [' 3.5 ', 3.5],
    [',5', 0.5],
    ['−0', 0],
    ['0,234', 0.234],
    ['1234,567', 1234.567],
    ['1.234,5', 1234.5],
    ['1,234,567', 1234567],
    ['1 234', 1234],
    ['١٫٢٣٤', 1.234],
    ['－３．５', -3.5],
    ['12 KM/H', 12],
  ])('%s', (typed, value) => expect(readNumber(typed, 'km/h')).toBe(value));

  test.each([
    ['1,234', 'Is "," for thousands or a fraction? Type 1234 or 1,2340.'],
    ['-12.500', 'Type -12500 or -12.5.'],
    ['12,000', 'Type 12000 or 12.'],
    ['12k', '"k" is not read'],
    ...['1,2,3', '1 2', '12 mph', '1e3', '0x10', '-', '.', '3²', '1.234.5'].map((typed) => [typed, 'Type a number']),
    ['9'.repeat(400), 'too large'],
  ])('asks again (%#)', (typed, cause) => expect(() => readNumber(typed)).toThrow(cause));

  test.each(['12,000', '12.000', '12 000', '12,000 t'])('%s has one meaning as a whole number', (typed) => {
    const form = { title: 'Any', fields: { it: { type: 'number', label: 'It', whole: true, unit: 't' } } };
    expect(readForm(form, { it: { input: typed, now: 0, zone: 'UTC' } }).values).toEqual({ it: 12_000 });
  });

  test.each(['12,00', '12.0000'])('%s is asked again as a whole number', (typed) =>
    expect(() => readNumber(typed, '', true)).toThrow('in thousands'),
  );

  test('the unit may be spelt out', () => expect(readNumber('1.5 metres', 'm')).toBe(1.5));

  test.each([
    ['50cm', 'm', 'This is asked in m, not "cm". Type 0.5.'],
    ['50 centimetres', 'm', 'Type 0.5.'],
    ['57 CM', 'm', 'Type 0.57.'],
    ['5mm', 'm', 'Type 0.005.'],
    ['1234 kg', 't', 'Type 1.2340.'],
    ['3 ft', 'm', 'This is asked in m, not "ft". Type a number of m.'],
    ['90°F', '°C', 'This is asked in °C'],
  ])('%s in a field of %s is asked again', (typed, unit, cause) =>
    expect(() => readNumber(typed, unit)).toThrow(cause),
  );

  test('as any country writes it, a number is read rightly or asked again', () => {
    const locale = fc.constantFrom('en', 'de', 'fr', 'de-CH', 'hi', 'ar-EG', 'fa', 'bn', 'sv', 'pt-BR', 'my');
    check(fc.integer({ min: -1e9, max: 1e9 }), fc.nat(4), locale, (digits, places, name) => {
      const value = digits / 10 ** places;
      const typed = value.toLocaleString(name, { maximumFractionDigits: 4 });
      const reading = attempt(() => readNumber(typed));
      if (/^\D*\p{Nd}{1,3}[.,]\p{Nd}{3}$/u.test(typed) && reading.problem) expect(reading.problem).toMatch('thousands');
      else expect(reading).toEqual({ value });
    });
  });

  test('what is written out is read back, in any script', () => {
    const numbers = fc.oneof(
      fc.double({ min: -1e15, max: 1e15, noNaN: true }),
      fc.nat(1e6).map((n) => n / 1000),
    );
    check(numbers, script, (value, write) => void expect(readNumber(write(writeNumber(value)))).toBe(value + 0));
  });
});

describe('locations', () => {
  test.each([
    '38.72 -9.14',
    '38.72,-9.14',
    '(38.72, -9.14)',
    '38,72 -9,14',
    '38,72, -9,14',
    '38,72;-9,14',
    'geo:38.72,-9.14',
    '38.72N 9.14W',
    '9.14° w, 38.72° n',
    'N38°43.2′ W009°08.4′',
    '38 43,2 N 9 8,4 W',
    '38 43.2 -9 8.4',
    `38°43'12"N 9°8'24''W`,
    '٣٨٫٧٢، -٩٫١٤',
  ])('%s', (typed) => expect(readLocation(typed)).toEqual({ lat: 38.72, lon: -9.14 }));

  test.each([
    ['38,9', 'A comma here'],
    ['38,72,9', 'A comma here'],
    ['38.7 N 9.1', 'where latitude ends'],
    ['38.7N 9.1O', '"O" is east'],
    ['38.7N -9.1W', 'both give a side'],
    ['38.7N 9.1S', 'One half needs'],
    ['38 60 N 9 8 W', 'under 60'],
    ...['38.72', '38 43 9', '38,43 9.2', 'Mill Road', '38.5 30 9.5 30'].map((typed) => [typed, 'Type latitude']),
  ])('%s is asked again', (typed, cause) => expect(() => readLocation(typed)).toThrow(cause));

  test('degrees and minutes mean the same in any script and style', () => {
    const angle = (most) => fc.tuple(fc.nat(most - 1), fc.nat(599), fc.boolean());
    const style = fc.constantFrom(
      (degrees, minutes, letter) => `${degrees}°${minutes}'${letter}`,
      (degrees, minutes, letter) => `${letter} ${degrees} ${minutes}`,
      (degrees, minutes, letter) => `${'SW'.includes(letter) ? '-' : ''}${degrees} ${minutes}`,
    );
    check(angle(90), angle(180), style, fc.constantFrom('.', ','), script, (lat, lon, format, mark, write) => {
      const half = ([degrees, tenths, isNegative], letters) =>
        format(degrees, String(tenths / 10).replace('.', mark), letters[Number(isNegative)]);
      const expected = ([degrees, tenths, isNegative]) =>
        expect.closeTo((isNegative ? -1 : 1) * (degrees + tenths / 600), 6);
      const position = readLocation(write(`${half(lat, 'NS')} ${half(lon, 'EW')}`));
      expect(position).toEqual({ lat: expected(lat), lon: expected(lon) });
      expect(readLocation(writeLocation(position))).toEqual(position);
    });
  });
});

describe('dates and times', () => {
  const setting = { now: Date.parse('2030-03-20T15:00+01:00'), zone: 'Europe/Berlin' };

  test.each([
    ['Now', '03-20T15:00'],
    ['20 min ago', '03-20T14:40'],
    ['2h ago', '03-20T13:00'],
    ...['14:30', '14.30', '14h30', '1430', '2:30 PM', '2.30p.m.', '١٤:٣٠', '13:30z'].map((typed) => [
      typed,
      '03-20T14:30',
    ]),
    ['12am', '03-20T00:00'],
    ['yesterday at 9pm', '03-19T21:00'],
    ['14:30, 4th March', '03-04T14:30'],
    ['Mar 4, 2030 14:30', '03-04T14:30'],
    ['13/03 14:30', '03-13T14:30'],
    ['03/13/2030 14:30', '03-13T14:30'],
    ['3.3. 14.30', '03-03T14:30'],
    ['2030-03-04T15:30:00+02:00', '03-04T14:30'],
    ['2030-03-04T05:30-08:00', '03-04T14:30'],
    ['2030-03-04 05:30:00-08', '03-04T14:30'],
    ['05:30 UTC-08:00', '03-20T14:30'],
    ['15:30+02:00', '03-20T14:30'],
    ['2030年3月4日14時30分', '03-04T14:30'],
  ])('%s', (typed, local) => expect(readMoment(typed, setting)).toBe(Date.parse(`2030-${local}+01:00`)));

  test('a date without a year is the nearest one', () => {
    expect(readMoment('31 dec 12:00z', setting)).toBe(Date.parse('2029-12-31T12:00Z'));
  });

  test.each([
    ['03/04', 'Is that 3 Apr or 4 Mar?'],
    ['03.04.2030 14:30', 'Is that 3 Apr or 4 Mar?'],
    ['03.04', 'a date or a time'],
    ['13/03/30 14:30', 'four digits'],
    ['4 mar 2030', 'Add the time'],
    ['29 feb 2030 10:00', 'no such date'],
    ['24:00', 'no such time'],
    ['13pm', 'no such time'],
    ['soon', 'Type a date and time'],
    ['31 mar 2:30', 'skipped'],
    ['2030-10-27 02:30', 'Add +02:00 for the first or +01:00 for the second.'],
  ])('%s is asked again', (typed, cause) => expect(() => readMoment(typed, setting)).toThrow(cause));

  test.each([
    'yesterday 07:00-08:00',
    '07:00 -08:00',
    '07:00–08:00',
    '23:00-01:00',
    '0700-0800',
    '7h-08',
    '9am-11',
    '7:00 - 8:00',
    '15:00-16:00',
    '7am to 8am',
    '7-8am',
    '13.10 - 14.30',
    '2030-03-04 07:00-08:00',
  ])('%s is a span, and no time with an offset', (typed) =>
    expect(() => readMoment(typed, setting)).toThrow('a span of time'),
  );

  test('a time that came twice takes its offset, west of Greenwich too', () => {
    const moment = readMoment('2030-11-03 01:30 -05:00', { ...setting, zone: 'America/New_York' });
    expect(moment).toBe(Date.parse('2030-11-03T06:30Z'));
  });

  test('by a clock that has not been checked, a time of day is still not taken as tonight', () => {
    const form = { title: 'Any', fields: { it: { type: 'datetime', label: 'It', past: true } } };
    const problemOf = (input) => readForm(form, { it: { ...setting, guessedIn: 1, input } }).fields[0].problem;
    expect(problemOf('23:30')).toContain('still to come: the clock here shows 2030-03-20 15:00');
    expect(['yesterday 23:30', '14:30', '23 mar 23:30'].map(problemOf)).toEqual(Array(3).fill(undefined));
  });

  test('a device that has booted in 1970 takes only a whole date', () => {
    const lost = { now: 5000, zone: 'UTC' };
    for (const typed of ['now', '14:30', '4 mar 14:30']) expect(() => readMoment(typed, lost)).toThrow('not set');
    expect(readMoment('2030-03-04 14:30', lost)).toBe(Date.UTC(2030, 2, 4, 14, 30));
  });

  test('what is written out is read back, in any zone and script, also as the clocks go back', () => {
    const zone = fc.constantFrom('UTC', 'Europe/Berlin', 'Asia/Kathmandu', 'America/St_Johns', 'Australia/Lord_Howe');
    const minutes = fc.oneof(fc.nat(2e6), fc.integer({ min: -90, max: 90 }));
    check(minutes, zone, script, (offset, name, write) => {
      const moment = Date.parse('2030-10-27T01:00Z') + offset * 60_000;
      expect(readMoment(write(writeMoment(moment, name)), { ...setting, zone: name })).toBe(moment);
    });
  });

  test('day and month in either order are never guessed', () => {
    check(fc.integer({ min: 1, max: 28 }), fc.integer({ min: 1, max: 12 }), fc.boolean(), (day, month, isDayFirst) => {
      const typed = `${(isDayFirst ? [day, month] : [month, day]).join('/')}/2030 12:00z`;
      const isClear = day > 12 || day === month;
      expect(attempt(() => readMoment(typed, setting))).toEqual(
        isClear ? { value: Date.UTC(2030, month - 1, day, 12) } : { problem: expect.stringContaining('Is that') },
      );
    });
  });
});

test('whatever is typed gives a value or a cause, and never both', () => {
  const piece = fc.constantFrom(...'0 1 12 59 2030 9999 . , : - + / ° N w h pm mar z ago ٣'.split(' '), ' ');
  const text = fc.oneof(fc.string({ unit: piece }), fc.string({ unit: 'binary' }));
  check(text, fc.constantFrom('text', 'number', 'location', 'datetime'), (input, type) => {
    const form = { title: 'Any', fields: { it: { type, label: 'It', required: true } } };
    const { fields, values } = readForm(form, { it: { input, now: Date.UTC(2030, 0), zone: 'Asia/Tokyo' } });
    expect('it' in values).toBe(fields[0].problem === undefined);
    expect(JSON.parse(JSON.stringify(values))).toEqual(values);
  });
});
