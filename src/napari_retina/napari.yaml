name: napari-retina
display_name: Retina
categories: [Segmentation, Measurement, Annotation]
contributions:
  commands:
    - id: napari-retina.segment
      title: Segment retinal vessels
      python_name: napari_retina.widgets.segment:SegmentWidget
    - id: napari-retina.measure
      title: Measure retinal vessels
      python_name: napari_retina.widgets.measure:MeasureWidget
    - id: napari-retina.review
      title: Review a folder of fundus photographs
      python_name: napari_retina.widgets.review:ReviewWidget
    - id: napari-retina.sample
      title: Open the sample fundus photograph
      python_name: napari_retina.sample:sample_layers
  widgets:
    - command: napari-retina.segment
      display_name: Segment
    - command: napari-retina.measure
      display_name: Measure
    - command: napari-retina.review
      display_name: Review
  sample_data:
    - command: napari-retina.sample
      key: fundus
      display_name: Fundus photograph
  menus:
    napari/layers/segment:
      - command: napari-retina.segment
    napari/layers/measure:
      - command: napari-retina.measure
