"""Controls, galleries and figures that know nothing of the page that shows them."""
