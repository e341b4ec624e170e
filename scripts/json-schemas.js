import ts from 'typescript';

const { TypeFlags, SymbolFlags } = ts;

const BYTES = { type: 'object', required: ['$bytes'], properties: { $bytes: { type: 'string' } } };
const PRIMITIVES = [
  [TypeFlags.StringLike, 'string'],
  [TypeFlags.NumberLike, 'number'],
  [TypeFlags.BooleanLike, 'boolean'],
  [TypeFlags.Null, 'null'],
];

export const membersOf = (type) => (type.isUnion() ? type.types : [type]);

/** Turns TypeScript's types into JSON Schemas of their values, as `stringifyJson` writes them. */
export class JsonSchemas {
  /** The types that have names, which the rest refer to. */
  named = {};
  #names = new Map();

  constructor(checker) {
    this.checker = checker;
  }

  of(type) {
    const name = this.#names.get(type) ?? this.#name(type);
    return name ? { $ref: `#/components/schemas/${name}` } : this.#spelledOut(type);
  }

  /** Named before it is spelled out, since it may contain itself. */
  #name(type) {
    const symbol = type.aliasSymbol ?? (type.symbol?.flags & SymbolFlags.Interface ? type.symbol : undefined);
    if (!symbol || symbol.declarations[0].getSourceFile().fileName.includes('/node_modules/')) return undefined;
    let name = symbol.name;
    for (let count = 2; name in this.named; count++) name = `${symbol.name}${count}`;
    this.#names.set(type, name);
    this.named[name] = {};
    this.named[name] = { ...this.#spelledOut(type), ...this.#descriptionOf(symbol) };
    return name;
  }

  #spelledOut(type) {
    const { checker } = this;
    if (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) return {};
    if (type.isUnion()) return this.#anyOf(type.types.filter(({ flags }) => !(flags & TypeFlags.Undefined)));
    if (type.isLiteral()) return { type: typeof type.value, enum: [type.value] };
    const [, primitive] = PRIMITIVES.find(([flags]) => type.flags & flags) ?? [];
    if (primitive) return { type: primitive };
    if (type.symbol?.name === 'Uint8Array') return BYTES;
    if (checker.isArrayLikeType(type)) return { type: 'array', items: this.of(type.getNumberIndexType()) };
    if (type.flags & (TypeFlags.Object | TypeFlags.Intersection | TypeFlags.NonPrimitive)) return this.#object(type);
    throw new Error(`${checker.typeToString(type)} has no form in JSON.`);
  }

  #anyOf(types) {
    const words = types.filter((type) => type.isStringLiteral());
    const others = types.filter((type) => !words.includes(type)).map((type) => this.of(type));
    const all = [...(words.length > 0 ? [{ type: 'string', enum: words.map(({ value }) => value) }] : []), ...others];
    // `true` and `false` come out alike.
    const distinct = [...new Map(all.map((schema) => [JSON.stringify(schema), schema])).values()];
    return distinct.length === 1 ? distinct[0] : { anyOf: distinct };
  }

  #object(type) {
    const fields = type
      .getProperties()
      .map((symbol) => ({ symbol, type: this.checker.getTypeOfSymbol(symbol) }))
      .filter(({ type }) => !(type.flags & TypeFlags.Undefined));
    const mayBeAbsent = ({ flags }) => flags & (TypeFlags.Undefined | TypeFlags.Unknown | TypeFlags.Any);
    const rest = type.getStringIndexType();
    return {
      type: 'object',
      properties: Object.fromEntries(
        fields.map(({ symbol, type }) => [symbol.name, { ...this.of(type), ...this.#descriptionOf(symbol) }]),
      ),
      required: fields.filter(({ type }) => !membersOf(type).some(mayBeAbsent)).map(({ symbol }) => symbol.name),
      ...(rest && { additionalProperties: this.of(rest) }),
    };
  }

  #descriptionOf(symbol) {
    const description = ts.displayPartsToString(symbol.getDocumentationComment(this.checker));
    return description ? { description } : {};
  }
}
