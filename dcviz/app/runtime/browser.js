// The body of `Browser`'s render script, in which Panel provides view, model, data and state.

const RETRY_MILLISECONDS = 1000
const PATIENCE_MILLISECONDS = 3000
const root = view.parent
const listening = new AbortController()
const listen = (target, type, act) =>
  target.addEventListener(type, act, {capture: true, signal: listening.signal})
state.stop?.()
state.stop = () => listening.abort()

// The connection

function say(words) {
  notice.textContent = words
  notice.hidden = !words
  for (const {el} of root.child_views.filter((part) => part !== view)) {
    el.style.opacity = words ? "0.35" : ""
    el.inert = Boolean(state.isCut)
  }
}

async function serverAnswers() {
  const script = document.querySelector("script[src*='/bokeh.']")?.src ?? location.href
  const options = {method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(5000)}
  const answer = await fetch(script, options).catch(() => null)
  return answer != null && answer.status < 500
}

// A page that loads while sockets are blocked stays blank. Only a fresh token can try one.
async function socketOpens({url, token}) {
  const {session_expiry} = Bokeh.require("client/connection").parse_token(token)
  if (1000 * session_expiry < Date.now()) return true
  const socket = new WebSocket(url, ["bokeh", token])
  await new Promise((done) => (socket.onmessage = socket.onclose = done))
  const isOpen = socket.readyState == WebSocket.OPEN
  socket.close()
  return isOpen
}

// Bokeh's own way back ends when the token does, after five minutes. So the page is loaded anew.
async function reconnect(connection) {
  if ((await serverAnswers()) && (await socketOpens(connection))) location.reload()
  else setTimeout(reconnect, RETRY_MILLISECONDS, connection)
}

const place = `dcviz ${location.href} ${(window.dcvizPages = (window.dcvizPages ?? 0) + 1)}`

function cut(_document, event) {
  if (state.isCut) return
  state.isCut = true
  if (data.token) sessionStorage.setItem(place, data.token)
  say("The connection to the server is lost. Reconnecting…")
  setTimeout(reconnect, RETRY_MILLISECONDS, event.connection.deref())
}

// A line can go dead without closing, and a kernel answers nothing while it runs a cell.
function ask() {
  if (data.asked != data.answered) return
  data.asked += 1
  const words = "Waiting for Python, which is busy or out of reach. The page is not up to date."
  state.waiting = setTimeout(() => state.isCut || say(words), PATIENCE_MILLISECONDS)
}

state.answered = () => {
  clearTimeout(state.waiting)
  if (!notice.hidden && !state.isCut) say("")
}

let outermost = root
for (let part = root; part != null; part = part.parent)
  if (part.child_views?.some((own) => own.model.css_classes.includes("dcviz-browser")))
    outermost = part
if (outermost === root) {
  model.document.on_event("connection_lost", {execute: cut})
  for (const type of ["pointerup", "change", "keyup"]) listen(root.el, type, ask)
  const earlier = sessionStorage.getItem(place)
  sessionStorage.removeItem(place)
  if (earlier) data.earlier_token = earlier
}

// Enlarging a view

function enlarge(pane, isLarge) {
  pane.el.toggleAttribute("data-enlarged", isLarge)
  pane.enlargeButton.ariaPressed = String(isLarge)
  pane.enlargeButton.title = isLarge ? "Shrink (Esc)" : "Enlarge"
  if (isLarge) pane.el.scrollIntoView({block: "center"})
}

function addEnlargeButton(pane) {
  if (pane.enlargeButton == null) {
    const button = (pane.enlargeButton = document.createElement("button"))
    Object.assign(button, {className: "enlarge", ariaLabel: "Enlarge this view"})
    button.onclick = () => enlarge(pane, !pane.el.hasAttribute("data-enlarged"))
    enlarge(pane, false)
  }
  if (!pane.enlargeButton.parentNode) pane.shadow_el.append(pane.enlargeButton)
}

// The keyboard. Bokeh's controls have no names, and its tabs take no keys.

function operateTabs(tabs) {
  const headers = tabs.header_els
  tabs.headers_wrapper_el?.setAttribute("role", "tablist")
  headers.forEach((header, index) => {
    const isOpen = index == tabs.model.active
    Object.assign(header, {role: "tab", ariaSelected: String(isOpen), tabIndex: isOpen ? 0 : -1})
    header.onclick = () => operateTabs(tabs)
    header.onkeydown = (event) => {
      const moves = {ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1}
      if (!(event.key in moves)) return
      event.preventDefault()
      const next = headers.at(moves[event.key] % headers.length)
      next.click()
      next.focus()
    }
  })
}

function nameControls({model, shadow_el}) {
  if (model.type == "Checkbox") shadow_el.querySelector("input")?.setAttribute("aria-label", model.label)
  const own = model.css_classes.find((name) => name.startsWith("dcviz-"))
  const name = model.title || own?.replace("dcviz-", "").replaceAll("_", " ")
  if (!name) return
  for (const control of shadow_el.querySelectorAll("select.bk-input, input.bk-input, .noUi-handle"))
    control.ariaLabel = name
  for (const [step, words] of [["up", "More"], ["down", "Less"]])
    for (const button of shadow_el.querySelectorAll(`.bk-spin-btn-${step}`))
      Object.assign(button, {ariaLabel: words, tabIndex: -1})
}

const sheet = new CSSStyleSheet()
sheet.replaceSync(data.css)

function* partsOf(part) {
  yield part
  for (const child of part.child_views ?? []) yield* partsOf(child)
}

state.finishParts = () => {
  if (outermost !== root) return
  for (const part of partsOf(root)) {
    const {model, el, shadow_el} = part
    if (!shadow_el.adoptedStyleSheets.includes(sheet)) shadow_el.adoptedStyleSheets.push(sheet)
    if (model.css_classes.includes("dcviz-pane")) addEnlargeButton(part)
    if (part.header_els) operateTabs(part)
    if (model.styles.overflow == "auto") el.tabIndex = 0
    nameControls(part)
  }
}

root.el.tabIndex = -1 // a click anywhere on the page gives it the keys
root.el.style.outline = "none"
listen(document, "keydown", (event) => {
  const path = event.composedPath()
  const isServedAlone = path[0] === document.body && !document.querySelector(".dcviz-output")
  const isHere = path.includes(root.el) || (isServedAlone && root.el.checkVisibility())
  if (event.key != "Escape" || !data.takes_escape || !isHere || path[0].type == "text") return
  const enlarged = [...partsOf(root)].filter((part) => part.el.hasAttribute("data-enlarged"))
  for (const pane of enlarged) enlarge(pane, false)
  if (enlarged.length == 0) data.escapes += 1
})
