/**
 * For a library that writes style elements and style attributes, both of which the content
 * security policy refuses. Until the returned function is called, the elements that it
 * creates set the same styles through the CSSOM, which is allowed.
 */
export function divertStyles(): () => void {
  const create = (name: string): HTMLElement => Document.prototype.createElement.call(document, name);
  const sheets: CSSStyleSheet[] = [];

  function styleElement(): HTMLElement {
    const sheet = new CSSStyleSheet();
    sheets.push(sheet);
    document.adoptedStyleSheets.push(sheet);
    return Object.defineProperty(create("template"), "textContent", { set: (css) => sheet.replaceSync(css) });
  }

  function otherElement(name: string): HTMLElement {
    const element = create(name);
    element.setAttribute = (attribute, value) => {
      if (attribute === "style") element.style.cssText = value;
      else Element.prototype.setAttribute.call(element, attribute, value);
    };
    return element;
  }

  Object.assign(document, { createElement: (name: string) => (name === "style" ? styleElement() : otherElement(name)) });
  return () => {
    Reflect.deleteProperty(document, "createElement");
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet));
  };
}
