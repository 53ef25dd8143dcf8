// React Native's `fetch` is the whatwg-fetch package on top of these three classes. Only what that
// package uses is here, and a request's body can only be text.
const { platform } = globalThis

const MAX_REDIRECTS = 20

const inFlight = new Map()
let lastId = 0

platform.onResponse = (id, status, headers, body, location) => {
  const request = inFlight.get(id)
  inFlight.delete(id)
  request?.receive(status, headers, body, location)
}

class Blob {
  constructor([bytes] = [new ArrayBuffer(0)]) {
    this.bytes = typeof bytes === 'string' ? platform.encode(bytes) : bytes
  }
}

class FileReader {
  readAsArrayBuffer(blob) {
    this.result = blob.bytes
    this.onload()
  }

  readAsText(blob) {
    this.result = platform.decode(blob.bytes)
    this.onload()
  }
}

class XMLHttpRequest {
  headers = []
  redirects = 0

  open(method, url) {
    this.method = method
    this.responseURL = url
  }

  setRequestHeader(name, value) {
    this.headers.push(name, value)
  }

  send(body) {
    this.body = body
    this.id = ++lastId
    platform.request(this.id, this.method, this.responseURL, this.headers, body)
    inFlight.set(this.id, this)
  }

  abort() {
    if (!inFlight.delete(this.id)) return
    platform.abort(this.id)
    this.finish(this.onabort)
  }

  getAllResponseHeaders() {
    return this.responseHeaders
  }

  receive(status, headers, body, location) {
    if (status === 0) return this.finish(this.onerror)
    if (location && [301, 302, 303, 307, 308].includes(status)) return this.follow(status, location)
    this.status = status
    this.statusText = ''
    this.responseHeaders = headers.slice(headers.indexOf('\n') + 1)
    this.response = new Blob([body])
    this.finish(this.onload)
  }

  // As on Android: whatever `redirect` says, and as a GET without a body unless 307 or 308.
  follow(status, location) {
    if (++this.redirects > MAX_REDIRECTS) return this.finish(this.onerror)
    this.open(status >= 307 ? this.method : 'GET', location)
    this.send(status >= 307 ? this.body : null)
  }

  finish(listener) {
    this.readyState = 4
    this.onreadystatechange?.()
    listener()
  }
}

Object.assign(globalThis, { Blob, FileReader, XMLHttpRequest })
