"""How well 30 of Corel-5k's tags are found by their names in four languages, with no example.

python -m benchmarks.languages corel5k/tags.csv [--features siglip]
"""

import argparse
from dataclasses import replace

import numpy as np
from sklearn.metrics import average_precision_score

from annotator import load_features, open_collection
from annotator.search.index import Index

LANGUAGES = ("English", "German", "French", "Spanish")
# The tag, which is the English word, and its model-written translations.
WORDS = """
train Zug train tren; plane Flugzeug avion avión; cars Autos voitures coches
boats Boote bateaux barcos; bridge Brücke pont puente; street Straße rue calle
house Haus maison casa; castle Burg château castillo; church Kirche église iglesia
ruins Ruinen ruines ruinas; statue Statue statue estatua; garden Garten jardin jardín
flowers Blumen fleurs flores; leaf Blatt feuille hoja; forest Wald forêt bosque
mountain Berg montagne montaña; beach Strand plage playa; snow Schnee neige nieve
clouds Wolken nuages nubes; sunset Sonnenuntergang crépuscule atardecer; night Nacht nuit noche
bear Bär ours oso; tiger Tiger tigre tigre; horses Pferde chevaux caballos
birds Vögel oiseaux pájaros; fox Fuchs renard zorro; elephant Elefant éléphant elefante
deer Hirsch cerf ciervo; coral Koralle corail coral; swimmers Schwimmer nageurs nadadores
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("--features", action="append", default=[])
    options = parser.parse_args()
    described = load_features(open_collection(options.collection, original=True), options.features)
    collection, index = described.collection, Index(described)
    untagged = replace(collection.with_tags([[]] * len(collection)), verdicts={})
    table = []
    for words in map(str.split, WORDS.strip().replace("\n", ";").split(";")):
        has_tag = collection.labels[:, [collection.tags.index(words[0])]].toarray().ravel()
        ranked = (has_tag[index.search(untagged, word).rows] for word in words)
        table.append([average_precision_score(one, -np.arange(len(one))) for one in ranked])
        print(*(f"{word} {ap:.2f}" for word, ap in zip(words, table[-1], strict=True)), sep=", ")
    for language, mean in zip(LANGUAGES, np.mean(table, axis=0), strict=True):
        print(f"{language:8} mean average precision {mean:.3f}")


if __name__ == "__main__":
    main()
