"""The methods of the two papers: SVM-VT and SVM-DMBRM."""
