import { StepFailed } from '../../scripts/shell.mjs'

// A BigInt is kept like an object: both are only a protected JSValueRef.
const wrap = (value) => `make<jsi::BigInt>(makeObjectValue(const_cast<JSObjectRef>(${value})))`
const unwrap = (bigint) => `static_cast<const JSCObjectValue*>(getPointerValue(${bigint}))->obj_`

/** The new body of each method that only throws. Its parameter is renamed `argument`. */
const BODIES = {
  cloneBigInt: 'return cloneObject(argument);',
  createBigIntFromUint64: `return ${wrap('JSBigIntCreateWithUInt64(ctx_, argument, nullptr)')};`,
  truncate: `return JSValueToUInt64(ctx_, ${unwrap('argument')}, nullptr);`,
  bigintIsUint64: `return JSValueCompareUInt64(ctx_, ${unwrap('argument')}, truncate(argument),
    nullptr) == kJSRelationConditionEqual;`,
  createArrayBuffer: `using Owner = std::shared_ptr<jsi::MutableBuffer>;
    auto release = [](void*, void* owner) { delete static_cast<Owner*>(owner); };
    return createObject(JSObjectMakeArrayBufferWithBytesNoCopy(ctx_, argument->data(),
      argument->size(), release, new Owner(argument), nullptr)).getArrayBuffer(*this);`,
}

/**
 * Gives React Native's JSCRuntime.cpp what the generated bindings need and it lacks: unsigned
 * 64-bit BigInts, and ArrayBuffers over native memory.
 */
export function patchJscRuntime(source) {
  function replace(pattern, replacement) {
    if (!pattern.test(source)) {
      throw new StepFailed(`JSCRuntime.cpp has nothing like ${pattern}. Update patch-jsc.mjs.`)
    }
    source = source.replace(pattern, replacement)
  }

  for (const [method, body] of Object.entries(BODIES)) {
    const parameterName = String.raw`(?:\s+(?:pv|buffer|/\*\w+\*/))?`
    replace(
      new RegExp(String.raw`(JSCRuntime::${method}\([^)]*?)${parameterName}\) \{\s*throw [^;]*;`),
      `$1 argument) {\n  ${body}`,
    )
  }
  replace(
    /(JSType type = JSValueGetType\(ctx_, value\);)/,
    `$1\n  if (type == kJSTypeBigInt) return ${wrap('value')};`,
  )
  replace(
    /(JSCRuntime::valueRef\(const jsi::Value& value\) \{)/,
    `$1\n  if (value.isBigInt()) return ${unwrap('value')};`,
  )
  return source
}
