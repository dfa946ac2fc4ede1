import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { contents } from "../cli/fixtures.js";
import { start } from "../cli/soda.js";
import { eventually } from "../support/lab.js";
import { CHROMIUM_FLAGS, findChromium } from "./chromium.js";
import { Note, Raw, useConsole } from "./support.js";

const site = useConsole();
const { lab } = site;
let browser: Browser;

beforeAll(async () => {
  browser = await chromium.launch({ executablePath: findChromium(), args: CHROMIUM_FLAGS });
});
afterAll(() => browser?.close());

async function open(url: string, width = 1200) {
  const page = await browser.newPage({ viewport: { width, height: 700 } });
  const faults: string[] = [];
  page.on("pageerror", ({ message }) => faults.push(message));
  page.on("console", (line) => /Content.Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on(
    "request",
    (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

async function signIn(path: string, { key = site.key, url = site.url, width = 1200 } = {}) {
  const page = await open(`${url}/console/#/${path}`, width);
  await page.getByLabel("Operator’s key").fill(key);
  await page.keyboard.press("Enter");
  return page;
}

test("the demo's link opens every page on a narrow screen, and the demo leaves nothing behind", async () => {
  const before = await contents(lab);
  const demo = start(["demo", "--console", ...lab.database.args]);
  await eventually(() => demo.output.stdout).toContain("#link_");
  const page = await open(/http\S+/.exec(demo.output.stdout)[0], 360);
  await page.getByText('Did you mean "soda_demo/orders"?').waitFor();
  expect(page.url()).not.toContain("link_");

  const shown = {
    "Parked groups": "no bin large enough for a piano",
    Messages: "piano",
    Transmission: "soda_demo/PlaceOrder",
    Services: "Not a service here",
    Subscriptions: "soda_demo.order.confirmed",
    Schedules: "soda_demo/tidy",
    Maps: "soda_demo/last_sale",
    Modules: "No module is stored",
    Hosts: "soda_demo/mailer",
  };
  for (const [name, text] of Object.entries(shown)) {
    await page.getByRole("button", { name: "Menu" }).click();
    await page.getByRole("link", { name, exact: true }).click();
    await page.getByRole("heading", { name, level: 1 }).waitFor();
    await page.getByText(text).first().waitFor();
    expect(await page.evaluate("document.documentElement.scrollWidth"), name).toBe(360);
  }

  await page.evaluate("location.hash = '#/messages?place=archived&queue=soda_demo/orders&text=piano'");
  await page.locator('a[href^="#/groups/"]').last().click();
  await page.getByRole("button", { name: /Reserve\s*parked\s*to soda_demo\/inventory/ }).click();
  for (const text of ["no bin large enough", "timer deadline", '"awaiting"'])
    await page.getByText(text).waitFor();

  demo.child.kill("SIGINT");
  await page.getByRole("alert").getByText("What is shown may be out of date").waitFor();
  expect(await page.getByText("timer deadline").isVisible()).toBe(true);
  expect((await demo.finished).code).toBe(0);
  expect(await contents(lab)).toEqual(before);
  expect(await lab.rows("select from soda.console_session where key_id is null")).toEqual([]);
});

test("markup stays text, and a group is discarded by keyboard only once that is confirmed", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  const queue = await site.park([markup], `<b>${markup}</b>`);
  const page = await signIn(`parked?queue=${queue}`);
  await page.getByText(`<b>${markup}</b>`).waitFor();
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  await page.getByRole("link", { name: markup }).focus();
  await press("Tab", "Tab", "Tab", "Enter");
  await page.getByRole("dialog", { name: markup }).waitFor();
  expect(await page.locator("main img, main b").count()).toBe(0);
  expect(await page.locator("dialog bdi").textContent()).toBe(markup);
  // The focus starts on Cancel.
  await press("Enter");
  await page.locator("dialog").waitFor({ state: "detached" });
  expect(await lab.admin.peek(queue)).toHaveLength(1);

  await press("Enter");
  await page.getByRole("dialog").waitFor();
  await press("Tab", "Enter");
  await page.getByText("Discarded 1 message.").waitFor();
  await page.getByText("No group matches").waitFor();
  expect(await lab.admin.peek(queue, { discarded: true })).toMatchObject([{ key: markup }]);
});

test("discarding all spares a group that is parked while the question is open", async () => {
  const queue = await site.park(["a", "b", "c"]);
  const [{ group, messageId }] = await lab.admin.retry({ queue, key: "c" });
  const page = await signIn(`parked?queue=${queue}`);
  await page.getByRole("button", { name: "Discard all" }).click();
  await lab.rows("select soda.hold_group($1, $2, $3, 'parked', null, 1, 0, 'late')", queue, group, messageId);
  await page.getByRole("dialog", { name: "these 2 parked" }).getByRole("button", { name: "Discard" }).click();
  await page.getByText("Discarded 2 messages.").waitFor();
  expect(await lab.admin.peek(queue)).toMatchObject([{ key: "c" }]);
});

test("bodies are found and laid out unchanged, until the key is revoked", async () => {
  const queue = await site.idle();
  await lab.rows(
    "select soda.post($1, 'k', $2, $3::text)",
    queue,
    Note.name,
    '{"id":12345678901234567890,"a":[],"s":"x\\",{"}',
  );
  await lab.admin.post(queue, Raw, Buffer.from('<a t=">"><script>1</script><c/></a>', "utf16le"));
  await lab.admin.post(queue, Raw, Buffer.from("\x00\x01PNG"));
  const key = await lab.value("select soda.create_key('visitor', admin => true)");
  const page = await signIn(`messages?queue=${queue}`, { key: "wrong" });
  await page.getByRole("alert").getByText("not known").waitFor();
  await page.getByLabel("Operator’s key").fill(key);
  await page.getByRole("button", { name: "Sign in" }).click();

  for (const [text, laidOut] of [
    ["12345", '{\n  "id": 12345678901234567890,\n  "a": [],\n  "s": "x\\",{"\n}'],
    ["script", '<a t=">">\n  <script>1</script>\n  <c/>\n</a>'],
    ["PNG", `0000  ${"00 01 50 4e 47".padEnd(49)}··PNG\n`],
  ]) {
    await page.getByLabel("Text in the body").fill(text);
    await Promise.all([page.waitForResponse(new RegExp(`text=${text}`)), page.keyboard.press("Enter")]);
    await page.locator('a[href^="#/messages/"]').click();
    expect(await page.locator("pre").textContent()).toBe(laidOut);
    await page.goBack();
    await eventually(() => page.getByLabel("Text in the body").inputValue()).toBe(text);
  }
  expect(await page.evaluate("JSON.stringify([localStorage, sessionStorage])")).not.toContain(key);

  await lab.rows("select soda.drop_key('visitor')");
  await page.getByRole("link", { name: "Hosts" }).click();
  await page.getByRole("alert").getByText("its key was revoked").waitFor();

  await page.getByLabel("Operator’s key").fill(site.key);
  await page.keyboard.press("Enter");
  const sessions = () => lab.value("select count(*)::int from soda.console_session");
  await page.getByRole("heading", { name: "Hosts" }).waitFor();
  const before = await sessions();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Operator’s key").waitFor();
  expect(await sessions()).toBe(before - 1);
});
