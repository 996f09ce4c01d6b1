import io.trino.sql.parser.SqlParser;
import java.nio.file.Files;
import java.nio.file.Path;

/** Prints the kind of each statement in a script, or fails. */
public class ParseTrino {
  public static void main(String[] script) throws Exception {
    for (String statement : Files.readString(Path.of(script[0])).split(";\n")) {
      System.out.println(new SqlParser().createStatement(statement).getClass().getSimpleName());
    }
  }
}
