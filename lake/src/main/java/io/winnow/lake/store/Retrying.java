package io.winnow.lake.store;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;

/** Repeats a store call, unchanged, for as long as it fails transiently and a policy allows. */
public final class Retrying {
  private Retrying() {}

  /** Waits before the next try, or throws to give up. The first failure is attempt 0. */
  public interface Policy {
    void await(int attempt, StoreException failure);
  }

  public static ObjectStore wrap(ObjectStore store, Policy policy) {
    return (ObjectStore)
        Proxy.newProxyInstance(
            ObjectStore.class.getClassLoader(),
            new Class<?>[] {ObjectStore.class},
            (proxy, method, arguments) -> {
              if (method.isDefault())
                return InvocationHandler.invokeDefault(proxy, method, arguments);
              if (method.getName().equals("equals")) return proxy == arguments[0];
              for (int attempt = 0; ; attempt++) {
                try {
                  return method.invoke(store, arguments);
                } catch (InvocationTargetException e) {
                  if (!(e.getCause() instanceof StoreException failure)
                      || failure.reason() != StoreException.Reason.TRANSIENT)
                    throw requireNonNull(e.getCause());
                  policy.await(attempt, failure);
                }
              }
            });
  }

  /** For callers that somebody waits on: gives up after some seconds. */
  public static ObjectStore briefly(ObjectStore store) {
    return wrap(
        store,
        (attempt, failure) -> {
          if (attempt >= 5) throw failure;
          Backoff.sleep(Backoff.millis(200, attempt));
        });
  }
}
