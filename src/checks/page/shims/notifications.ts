/** The first argument of the console messages by which a page tells of a notification. */
export const NOTIFICATION_MARK = "lha:notification";

interface NotificationControls {
  permit(allowed: boolean | "ask"): void;
  /** Says whether one was open. */
  clickLast(): boolean;
}

/** Stands in for the system's notifications, which a headless browser lacks. */
export function installNotifications(): NotificationControls {
  const tell = console.debug.bind(console, NOTIFICATION_MARK);
  let permission: NotificationPermission = "default";
  let open: EventTarget | undefined;

  class Notification extends EventTarget {
    onclick: ((event: Event) => void) | null = null;

    static get permission(): NotificationPermission {
      return permission;
    }

    static async requestPermission(then?: NotificationPermissionCallback): Promise<NotificationPermission> {
      if (permission === "default") {
        permission = "granted";
        tell();
      }
      then?.(permission);
      return permission;
    }

    constructor(title: string, options: NotificationOptions = {}) {
      super();
      Object.assign(this, { body: "", ...options, title });
      this.addEventListener("click", (event) => this.onclick?.(event));
      if (permission !== "granted") return;
      open = this;
      tell(String(title), String(options.body ?? ""));
    }

    close(): void {
      if (open === this) open = undefined;
    }
  }

  Object.assign(globalThis, { Notification });
  if ("ServiceWorkerRegistration" in globalThis) {
    ServiceWorkerRegistration.prototype.showNotification = async (title, options) => {
      if (permission !== "granted") throw new TypeError("No notification permission has been granted for this origin.");
      // A click on it would be for the service worker, which is out of reach.
      new Notification(title, options).close();
    };
  }
  return {
    permit(allowed) {
      permission = allowed === "ask" ? "default" : allowed ? "granted" : "denied";
    },
    clickLast: () => open?.dispatchEvent(new Event("click")) !== undefined,
  };
}
