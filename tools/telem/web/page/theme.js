// Light or dark: the system's choice, until the button makes another.

import { byId, setText } from './dom.js';

const STORED = 'telem-theme';

/**
 * A browser may forbid storage; the choice then lasts as long as the page.
 * @param {string} [theme]
 */
function remembered(theme) {
  try {
    if (theme) localStorage.setItem(STORED, theme);
    return localStorage.getItem(STORED);
  } catch {
    return theme ?? null;
  }
}

/** @param {() => void} redraw */
export function startTheme(redraw) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  let chosen = remembered();
  const isDark = () => (chosen ? chosen === 'dark' : system.matches);
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
    setText(byId('theme'), isDark() ? 'Light' : 'Dark');
    redraw();
  };

  system.addEventListener('change', apply);
  byId('theme').addEventListener('click', () => {
    chosen = remembered(isDark() ? 'light' : 'dark');
    apply();
  });
  apply();
}
