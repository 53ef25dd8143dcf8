const { platform } = globalThis

const print = (message) => platform.print(JSON.stringify(message))

/** Sends the driver a value that it did not ask for. */
export function notify(notice) {
  print({ notice })
}

/** An error as JSON can carry it. */
export function describe(error) {
  return { message: String(error?.message ?? error), code: error?.code, stack: error?.stack }
}

/** Lets the driver call these functions, with arguments and results that are JSON. */
export function serve(methods) {
  platform.onLine = async (line) => {
    const { id, method, args } = JSON.parse(line)
    try {
      print({ id, result: await methods[method](...args) })
    } catch (error) {
      print({ id, error: describe(error) })
    }
  }
}
