// Not every browser has these yet. This must run before any class names one.
for (const name of ['dispose', 'asyncDispose'])
  if (!(name in Symbol)) Reflect.set(Symbol, name, Symbol.for(`Symbol.${name}`));
