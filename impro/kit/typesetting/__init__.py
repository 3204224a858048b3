"""Setting a line of any script with HarfBuzz, in as many fonts as it takes."""
