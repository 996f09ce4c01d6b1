package io.winnow.format.mask;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import javax.crypto.Mac;
import org.apache.commons.codec.digest.HmacUtils;

/** HMAC-SHA256 in hex. A value is hashed as its text, so an id gives one hash in every format. */
public final class Hasher {
  private static final String ALGORITHM = "HmacSHA256";
  private final byte[] secret;

  /** A Mac serves one thread at a time, and is slow to make. */
  private final Queue<Mac> idle = new ConcurrentLinkedQueue<>();

  public Hasher(String secret) {
    this.secret = secret.getBytes(UTF_8);
  }

  /** Of bytes as they are, or of the UTF-8 of any other scalar's text. */
  public String of(Object value) {
    Mac mac =
        Objects.requireNonNullElseGet(
            idle.poll(), () -> HmacUtils.getInitializedMac(ALGORITHM, secret));
    byte[] hash =
        mac.doFinal(value instanceof byte[] bytes ? bytes : value.toString().getBytes(UTF_8));
    idle.add(mac);
    return HexFormat.of().formatHex(hash);
  }
}
