// Shows the HTML of a `Form`, and sends what is done in it as commands: see form.py.
// `box` is the form's element, `data` its parameters, and `state` lasts as long as its view.

const MOST_UNANSWERED = 50
const all = (selector) => [...box.querySelectorAll(selector)]

function send(element, ...more) {
  state.sent = Math.random()
  const command = {id: state.sent, words: [...JSON.parse(element.dataset.do), ...more]}
  // Changes of a parameter that follow closely are merged, so each carries the earlier ones.
  data.commands = [...data.commands, command].slice(-MOST_UNANSWERED)
}

function valueOf(field) {
  if (field.type == "checkbox") return field.checked
  return field.localName == "select" ? JSON.parse(field.value) : field.value
}

// Changes what is there in place, which keeps the focus, the scrolling and what has been typed.
function patch(present, wanted) {
  const olds = [...present.childNodes]
  const news = [...wanted.childNodes]
  for (const old of olds.slice(news.length)) old.remove()
  for (const [place, node] of news.entries()) {
    const old = olds[place]
    if (!old) present.append(node)
    else if (old.nodeName != node.nodeName || old.dataset?.key != node.dataset?.key)
      old.replaceWith(node)
    else if (!old.isEqualNode(node)) patchNode(old, node)
  }
}

function patchNode(old, node) {
  if (old.nodeType == Node.TEXT_NODE) return void (old.data = node.data)
  for (const name of old.getAttributeNames())
    if (!node.hasAttribute(name) && name != "open") old.removeAttribute(name)
  for (const {name, value} of node.attributes) old.setAttribute(name, value)
  patch(old, node)
}

function reset(field) {
  if (field.type == "checkbox") field.checked = field.defaultChecked
  else if (field.localName == "input") field.value = field.defaultValue
  else field.selectedIndex = Math.max([...field.options].findIndex((o) => o.defaultSelected), 0)
}

state.draw = () => {
  // A drawing from before the last command would take its control back for a moment.
  if (state.sent && !data.content.answered.includes(state.sent)) return
  state.sent = null
  const wanted = document.createElement("template")
  wanted.innerHTML = data.content.html
  patch(box, wanted.content)
  for (const field of all("select[data-do], input[data-do]"))
    if (field != state.editing) reset(field)
  showMatches()
}

// Searching and ticking rows of a table, which need no word from Python.

const picks = () => all("[data-pick]")
const shownPicks = () => picks().filter((pick) => !pick.closest("tr").hidden)

function showMatches() {
  const search = box.querySelector("[data-search]")
  if (!search) return
  const words = search.value.toLowerCase().split(/\s+/)
  for (const row of all("tr[data-words]"))
    row.hidden = !words.every((word) => row.dataset.words.includes(word))
  const shown = shownPicks()
  const count = picks().filter((pick) => pick.checked).length
  box.querySelector("[data-pick-all]").checked = shown.length && shown.every((p) => p.checked)
  box.querySelector("[data-no-match]").hidden = shown.length > 0
  box.querySelector("[data-count]").textContent = count
  for (const part of all("[data-if-picked]")) part.hidden = count == 0
}

function pick(checkbox, extend) {
  const shown = shownPicks()
  const ends = [shown.indexOf(state.lastPick), shown.indexOf(checkbox)].sort((a, b) => a - b)
  let range = extend && ends[0] >= 0 ? shown.slice(ends[0], ends[1] + 1) : []
  if ("pickAll" in checkbox.dataset) range = shown
  for (const other of range) other.checked = checkbox.checked
  state.lastPick = checkbox
  showMatches()
}

function takePicks() {
  const picked = picks().filter((pick) => pick.checked)
  for (const pick of picked) pick.checked = false
  showMatches()
  return picked.map((pick) => JSON.parse(pick.dataset.pick))
}

async function copy(link) {
  const status = box.querySelector("[data-copied]")
  try {
    await navigator.clipboard.writeText(state.addressOf(link))
    status.textContent = status.dataset.copied
  } catch {
    status.textContent = "Copy it from the address bar." // as over plain HTTP
  }
}

// The page's own address has the parameters that are not the workbench's as well.
state.addressOf = (link) => {
  const address = new URL(location.href)
  for (const name of JSON.parse(link.dataset.copy)) address.searchParams.delete(name)
  const parts = [address.search.slice(1), link.getAttribute("href").slice(1)]
  address.search = parts.filter(Boolean).join("&")
  return address.href
}

state.follow = () => {
  for (const {dataset} of all("[data-cookie]")) document.cookie = dataset.cookie
  const link = box.querySelector("[data-copy]")
  if (!link || state.addressOf(link) == location.href) return
  box.querySelector("[data-copied]").textContent = ""
  try {
    history.replaceState(history.state, "", state.addressOf(link))
  } catch {
    setTimeout(state.follow, 1000) // Safari allows only a few a second
  }
}

document.addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() == "z"
  if (!isUndo || event.composedPath()[0].matches(":read-write")) return
  const keys = event.shiftKey ? "Control+Shift+Z" : "Control+Z"
  box.querySelector(`[aria-keyshortcuts="${keys}"]`)?.click()
})

box.addEventListener("click", (event) => {
  const element = event.target.closest("button, a, input")
  if (element?.matches("[data-pick], [data-pick-all]")) pick(element, event.shiftKey)
  else if (element?.matches("[data-unpick]")) takePicks()
  else if (element?.matches("[data-copy]")) {
    event.preventDefault()
    copy(element)
  } else if (element?.matches("button[data-do]:not([aria-disabled])")) {
    if (element.matches("[role=group] > [aria-pressed]"))
      for (const other of element.parentNode.children) other.ariaPressed = other == element
    send(element, ...("picked" in element.dataset ? [takePicks()] : []))
  }
})

box.addEventListener("submit", (event) => {
  event.preventDefault()
  const fields = [...event.target.elements].filter((field) => field.name)
  send(event.target, ...fields.map(valueOf))
  for (const field of fields) if (field.localName == "input") field.value = ""
})

box.addEventListener("input", (event) => {
  if (event.target.matches("[data-search]")) showMatches()
  else if (event.target.matches("input[type=text][data-do]")) state.editing = event.target
})

// A key changes a closed menu's value at once. That is only a look: Enter or Tab makes the choice.

function commit(field) {
  state.editing = null
  send(field, valueOf(field))
}

box.addEventListener("change", ({target}) => {
  if (!target.dataset.do) return
  if (target.localName == "select" && state.keyIsDown) state.editing = target
  else commit(target)
})

box.addEventListener("keydown", (event) => {
  const {key, target} = event
  if (!event.ctrlKey && !event.metaKey) event.stopPropagation() // or a notebook takes it
  state.keyIsDown = true
  setTimeout(() => (state.keyIsDown = false))
  if (target != state.editing || target.localName != "select") return
  if (key == "Enter") event.preventDefault()
  if (key == "Enter" || key == "Tab") commit(target)
  else if (key == "Escape") giveUp(target)
})

box.addEventListener("keypress", () => {
  state.keyIsDown = true
  setTimeout(() => (state.keyIsDown = false))
})

function giveUp(field) {
  state.editing = null
  reset(field)
}

box.addEventListener("focusout", ({target}) => target == state.editing && giveUp(target))

self.content()
